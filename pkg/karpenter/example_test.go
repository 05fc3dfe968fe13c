package karpenter_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/awslabs/operatorpkg/controller"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	fakeprovider "sigs.k8s.io/karpenter/pkg/cloudprovider/fake"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/slipway-sh/slipway/pkg/karpenter"
	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

func ExampleSwapLifecycle() {
	// A provider's main function gets these from Karpenter's operator.
	ctx := options.ToContext(context.Background(), &options.Options{DisableClusterStateObservability: true})
	clk, kube, provider := clock.RealClock{}, fake.NewFakeClient(), fakeprovider.NewCloudProvider()
	recorder := events.NewRecorder(&record.FakeRecorder{})
	// A provider calls NewControllers directly. The helper construct is used here only because
	// the signature of NewControllers differs between Karpenter releases.
	stock := construct[[]controller.Controller](controllers.NewControllers, ctx, clk, kube, recorder, provider,
		state.NewCluster(clk, kube, provider), nodeoverlay.NewInstanceTypeStore())

	swapped, err := karpenter.SwapLifecycle(stock, clk, kube, provider, recorder,
		lifecycle.WithTimeouts(lifecycle.Timeouts{Registration: 20 * time.Minute}))
	if err != nil {
		log.Fatal(err)
	}

	for _, c := range swapped {
		if ours, ok := c.(*lifecycle.Controller); ok {
			fmt.Println(ours.Name(), "is Slipway's")
		}
	}
	// Output: nodeclaim.lifecycle is Slipway's
}
