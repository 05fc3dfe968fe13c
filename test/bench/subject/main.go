// Command subject runs one lifecycle controller for the benchmark: Slipway's or Karpenter's,
// with default options, on the same manager and the same cloud.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	managerconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	stock "sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/state/nodepoolhealth"

	"github.com/slipway-sh/slipway/internal/nodeclaim/index"
	"github.com/slipway-sh/slipway/internal/nodeclaim/karpenterctx"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

type settings struct {
	controller, kubeconfig, kubelets, metrics, profile string
	qps                                                float64
	createTime                                         time.Duration
	trimmed                                            bool
}

func main() {
	var s settings
	flags := flag.NewFlagSet("subject", flag.ExitOnError)
	flags.StringVar(&s.controller, "controller", "", "Slipway or Karpenter")
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "the cluster")
	flags.StringVar(&s.kubelets, "kubelets", "", "the address that is sent the name of each launched claim")
	flags.StringVar(&s.metrics, "metrics", "0", "the address of /metrics")
	flags.StringVar(&s.profile, "profile", "0", "the address of /debug/pprof")
	flags.Float64Var(&s.qps, "qps", -1, "the client's limit, with a burst of half as much again")
	flags.DurationVar(&s.createTime, "create-time", 0, "how long Create takes")
	flags.BoolVar(&s.trimmed, "trimmed", false, "whether the cache has lifecycle.CacheOptions")
	_ = flags.Parse(os.Args[1:])
	if err := run(karpenterctx.Ensure(signals.SetupSignalHandler()), s); err != nil {
		fmt.Fprintln(os.Stderr, "subject:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	log.SetLogger(logr.Discard())
	config, err := clientcmd.BuildConfigFromFlags("", s.kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.Burst = float32(s.qps), int(1.5*s.qps)
	kubelets, err := net.Dial("tcp", s.kubelets)
	if err != nil {
		return err
	}
	mgr, err := manager.New(config, manager.Options{
		BaseContext: func() context.Context { return ctx }, Metrics: metricsserver.Options{BindAddress: s.metrics}, PprofBindAddress: s.profile,
		Controller: managerconfig.Controller{RecoverPanic: new(false)}, Cache: lo.Ternary(s.trimmed, lifecycle.CacheOptions(), cache.Options{}),
	})
	if err != nil {
		return err
	}
	if err := errors.Join(v1alpha1.AddToScheme(scheme.Scheme), index.Ensure(ctx, mgr.GetFieldIndexer(), index.NodeByProviderID(), index.ClaimByProviderID())); err != nil {
		return err
	}

	provider, recorder := &cloud{kubelets: kubelets, createTime: s.createTime}, events.NewRecorder(mgr.GetEventRecorderFor("subject"))
	switch s.controller {
	case "Slipway":
		err = lifecycle.NewController(clock.RealClock{}, mgr.GetClient(), provider, recorder).Register(ctx, mgr)
	case "Karpenter":
		err = stock.NewController(clock.RealClock{}, mgr.GetClient(), provider, recorder, nodepoolhealth.NewState(), nil).Register(ctx, mgr)
	default:
		err = fmt.Errorf("there is no controller %q", s.controller)
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
