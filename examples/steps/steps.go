package main

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
)

// lifecycleOptions returns the options that both the program and its tests use.
func lifecycleOptions() []lifecycle.Option {
	return []lifecycle.Option{
		lifecycle.WithSteps(func(builtin lifecycle.Steps) []lifecycle.Step {
			return []lifecycle.Step{
				builtin.Launch,
				lifecycle.StepFunc(waitForRack),
				builtin.Registration,
				lifecycle.StepFunc(liftBurnInTaint),
				builtin.Initialization,
				builtin.Liveness,
			}
		}),
		lifecycle.WithDeletionSteps(lifecycle.StepFunc(waitForUploads)),
	}
}

// waitForRack keeps a Node closed to pods until its rack is known, and copies the rack to the NodeClaim.
func waitForRack(ctx context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
	node, err := lifecycle.GetNode(ctx)
	if err != nil || node == nil {
		return reconcile.Result{}, err
	}
	rack := node.Labels["example.com/rack"]
	if rack == "" {
		return reconcile.Result{}, lifecycle.Wait("RackUnknown", "the node has no label example.com/rack")
	}
	metav1.SetMetaDataLabel(&claim.ObjectMeta, "example.com/rack", rack)
	return reconcile.Result{}, nil
}

// liftBurnInTaint removes the startup taint example.com/burn-in once a hardware test has passed.
func liftBurnInTaint(ctx context.Context, _ *v1.NodeClaim) (reconcile.Result, error) {
	node, err := lifecycle.GetNode(ctx)
	if err != nil || node == nil {
		return reconcile.Result{}, err
	}
	if node.Labels["example.com/burn-in"] != "passed" {
		return reconcile.Result{}, lifecycle.WaitFor(lifecycle.Blocker{
			Reason:  "BurnInPending",
			Message: "the burn-in job has not passed",
			Owner:   "the hardware team",
			Advice:  "Read the log of the burn-in pod on the node.",
		})
	}
	return reconcile.Result{}, lifecycle.RemoveStartupTaint(ctx, "example.com/burn-in")
}

// waitForUploads keeps the instance of a drained Node running while it still has data to upload.
func waitForUploads(ctx context.Context, _ *v1.NodeClaim) (reconcile.Result, error) {
	node, err := lifecycle.GetNode(ctx)
	if node != nil && node.Annotations["example.com/uploading"] == "true" {
		return reconcile.Result{}, lifecycle.Wait("Uploading", "the node is still uploading its logs")
	}
	return reconcile.Result{}, err
}
