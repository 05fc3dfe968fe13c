// Command standby is an example autoscaler that uses Slipway's lifecycle controller without Karpenter's scheduler. It
// keeps one NodeClaim for each RemoteNodeClass, so that one machine of each class is always running.
//
//	go run ./examples/standby --kubeconfig FILE --remote-url URL
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/pkg/karpenter"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/provider/remote"
)

func main() {
	url := flag.String("remote-url", "", "The URL of the remote provider's service.")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(ctrl.SetupSignalHandler(), *url); err != nil {
		slog.Error("standby failed", "err", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url string) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	// Any Karpenter CloudProvider will do.
	provider, err := remote.New(mgr.GetClient(), remote.Config{URL: url})
	if err != nil {
		return err
	}
	clk := clock.RealClock{}
	recorder := events.NewRecorder(mgr.GetEventRecorderFor("standby"))

	if err := errors.Join(
		// The lifecycle controller turns NodeClaims into nodes.
		lifecycle.NewController(clk, mgr.GetClient(), provider, recorder,
			lifecycle.WithIdempotentCreate(), lifecycle.WithInitializationChecks(burnedIn)).Register(ctx, mgr),
		// Karpenter's node termination drains the Node of a deleted NodeClaim.
		karpenter.RegisterTermination(ctx, mgr, clk, provider, recorder),
		// The autoscaler's own controller only decides which NodeClaims should exist.
		ctrl.NewControllerManagedBy(mgr).Named("standby").
			For(&v1alpha1.RemoteNodeClass{}).
			Owns(&v1.NodeClaim{}).
			Complete(reconcile.AsReconciler(mgr.GetClient(), standby{mgr.GetClient()})),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// burnedIn blocks initialization until a hardware test has labelled the Node.
func burnedIn(_ context.Context, node *corev1.Node, _ *v1.NodeClaim) ([]lifecycle.Blocker, error) {
	if node.Labels["example.com/burn-in"] == "passed" {
		return nil, nil
	}
	return []lifecycle.Blocker{{Reason: "BurnInPending", Message: "the burn-in job has not set example.com/burn-in=passed"}}, nil
}

type standby struct{ client.Client }

// Reconcile creates the class's NodeClaim if it does not exist. The name is fixed, so a stale cache cannot cause a
// second NodeClaim.
func (s standby) Reconcile(ctx context.Context, class *v1alpha1.RemoteNodeClass) (reconcile.Result, error) {
	claim := &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "standby-" + class.Name},
		Spec: v1.NodeClaimSpec{
			NodeClassRef: &v1.NodeClassReference{Group: v1alpha1.Group, Kind: "RemoteNodeClass", Name: class.Name},
			Requirements: []v1.NodeSelectorRequirementWithMinValues{},
		},
	}
	if err := s.Get(ctx, client.ObjectKeyFromObject(claim), claim); client.IgnoreNotFound(err) != nil || err == nil {
		return reconcile.Result{}, err
	}
	if err := ctrl.SetControllerReference(class, claim, s.Scheme()); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, client.IgnoreAlreadyExists(s.Create(ctx, claim))
}
