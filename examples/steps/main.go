// Command steps is an example controller that adds steps of its own to Slipway's lifecycle. It turns NodeClaims of a
// RemoteNodeClass into nodes. The steps are in steps.go, and their tests in steps_test.go.
//
//	go run ./examples/steps --kubeconfig FILE --remote-url URL
package main

import (
	"context"
	"flag"
	"log"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/pkg/karpenter"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/provider/remote"
)

func main() {
	url := flag.String("remote-url", "", "The URL of the remote provider's service.")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	ctx := ctrl.SetupSignalHandler()

	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		log.Fatal(err)
	}
	provider, err := remote.New(mgr.GetClient(), remote.Config{URL: *url})
	if err != nil {
		log.Fatal(err)
	}
	if err := register(ctx, mgr, provider, append(lifecycleOptions(), lifecycle.WithIdempotentCreate())); err != nil {
		log.Fatal(err)
	}
	if err := mgr.Start(ctx); err != nil {
		log.Fatal(err)
	}
}

func register(ctx context.Context, mgr ctrl.Manager, provider cloudprovider.CloudProvider, options []lifecycle.Option) error {
	clk := clock.RealClock{}
	recorder := events.NewRecorder(mgr.GetEventRecorderFor("my-autoscaler"))

	if err := lifecycle.NewController(clk, mgr.GetClient(), provider, recorder, options...).Register(ctx, mgr); err != nil {
		return err
	}
	return karpenter.RegisterTermination(ctx, mgr, clk, provider, recorder)
}
