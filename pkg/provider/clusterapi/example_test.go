package clusterapi_test

import (
	"context"
	"log"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/provider/clusterapi"
)

func ExampleNew() {
	ctx := context.Background()
	mgr, err := manager.New(config.GetConfigOrDie(), manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	provider, err := clusterapi.New(mgr.GetClient(), clusterapi.Config{Namespace: "prod"})
	if err != nil {
		log.Fatal(err)
	}
	if err := provider.Register(ctx, mgr); err != nil {
		log.Fatal(err)
	}
	claims := lifecycle.NewController(clock.RealClock{}, mgr.GetClient(), provider, events.NewRecorder(mgr.GetEventRecorderFor("slipway")),
		lifecycle.WithIdempotentCreate(), lifecycle.WithTimeouts(lifecycle.Timeouts{Launch: 30 * time.Minute}))
	if err := claims.Register(ctx, mgr); err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctx))
}
