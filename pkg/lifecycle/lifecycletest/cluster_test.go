package lifecycletest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/pkg/lifecycle/lifecycletest"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

type conditions = lifecycletest.Conditions

func TestAClusterTakesAClaimAsFarAsItsNodeAllows(t *testing.T) {
	starting := []corev1.Taint{{Key: "example.com/starting", Effect: corev1.TaintEffectNoSchedule}}
	notReady := corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}}
	for _, tc := range []struct {
		name  string
		claim *v1.NodeClaim
		node  *corev1.Node
		after time.Duration
		want  conditions
	}{
		{name: "an empty node initializes", node: &corev1.Node{}, want: conditions{"Initialized": "True"}},
		{name: "without a node it waits", want: conditions{"Launched": "True", "Registered": "NodeNotFound"}},
		{name: "until its deadline", after: 15 * time.Minute, want: conditions{"Launched": ""}},
		{name: "a startup taint stays", claim: &v1.NodeClaim{Spec: v1.NodeClaimSpec{StartupTaints: starting}}, node: &corev1.Node{}, want: conditions{"Initialized": "StartupTaintsExist"}},
		{name: "the node's own status counts", node: &corev1.Node{Status: notReady}, want: conditions{"Initialized": "NodeNotReady"}},
		{name: "any NodeClass will do", node: &corev1.Node{}, want: conditions{"Initialized": "True"}, claim: &v1.NodeClaim{Spec: v1.NodeClaimSpec{
			NodeClassRef: &v1.NodeClassReference{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "gpu"},
		}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			cluster := lifecycletest.NewCluster(t)
			cluster.Run(tc.claim, tc.node)
			cluster.Advance(tc.after)
			cluster.Expect(tc.want)
		})
	}
}

func TestAClusterDrainsTheNodeBeforeTheDeletionSteps(t *testing.T) {
	cluster := lifecycletest.NewCluster(t)
	backupEnds := cluster.Clock.Now().Add(time.Minute)
	cluster.Run(nil, &corev1.Node{}, lifecycle.WithDeletionSteps(lifecycle.StepFunc(func(ctx context.Context, _ *v1.NodeClaim) (reconcile.Result, error) {
		var pods corev1.PodList
		if err := cluster.Client.List(ctx, &pods); err != nil || len(pods.Items) > 0 {
			return reconcile.Result{}, errors.New("the node is not drained")
		}
		if cluster.Clock.Now().Before(backupEnds) {
			return reconcile.Result{}, lifecycle.Wait("BackupRunning", "")
		}
		return reconcile.Result{}, nil
	})))
	expect.NoError(t, cluster.Client.Create(t.Context(), testenv.Pod(cluster.Node().Name)))
	cluster.Delete()
	cluster.Expect(conditions{"Drained": "True", "slipway.sh/DeletionWaiting": "BackupRunning"})
	expect.Equal(t, "instances", cluster.Instances(), 1)
	cluster.Advance(time.Minute)
	expect.Equal(t, "the claim and the node are gone", cluster.Claim() == nil && cluster.Node() == nil, true)
	expect.Equal(t, "instances afterwards", cluster.Instances(), 0)
}

func TestEditNodeChangesSpecAndStatus(t *testing.T) {
	cluster := lifecycletest.NewCluster(t)
	cluster.Run(nil, &corev1.Node{
		Spec:   corev1.NodeSpec{Taints: []corev1.Taint{{Key: "readiness.k8s.io/cni", Effect: corev1.TaintEffectNoSchedule}}},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}},
	})
	cluster.EditNode(func(n *corev1.Node) { n.Spec.Taints, n.Status.Conditions[0].Status = nil, corev1.ConditionTrue })
	cluster.Expect(conditions{"Initialized": "True"})
}

func TestEventsShowAnEditThatWasUndone(t *testing.T) {
	cluster := lifecycletest.NewCluster(t)
	cluster.Run(nil, &corev1.Node{}, lifecycle.WithSteps(func(b lifecycle.Steps) []lifecycle.Step {
		return []lifecycle.Step{b.Launch, lifecycle.StepFunc(func(_ context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
			claim.Finalizers = nil
			return reconcile.Result{}, nil
		})}
	}))
	expect.Contains(t, fmt.Sprint(cluster.Events()), "EditUndone: ", "finalizer")
}

// failures keeps what a Cluster reports.
type failures struct {
	testing.TB
	said string
}

func (f *failures) Errorf(format string, args ...any) { f.said += fmt.Sprintf(format, args...) }
func (f *failures) Fatalf(format string, args ...any) { f.Errorf(format, args...); runtime.Goexit() }
func (f *failures) Fatal(args ...any)                 { f.Fatalf("%s", fmt.Sprint(args...)) }

func TestAClusterSaysWhatIsWrong(t *testing.T) {
	only := func(step lifecycle.StepFunc) lifecycle.Option {
		return lifecycle.WithSteps(func(lifecycle.Steps) []lifecycle.Step { return []lifecycle.Step{step} })
	}
	for want, use := range map[string]func(*lifecycletest.Cluster){
		"want True; its conditions are": func(c *lifecycletest.Cluster) { c.Run(nil, nil); c.Expect(conditions{"Registered": "True"}) },
		"want it absent":                func(c *lifecycletest.Cluster) { c.Run(nil, nil); c.Expect(conditions{"Launched": ""}) },
		"the NodeClaim is gone":         func(c *lifecycletest.Cluster) { c.Run(nil, nil); c.Delete(); c.Expect(conditions{"Launched": "True"}) },
		"call Run first":                func(c *lifecycletest.Cluster) { c.Delete() },
		"called twice":                  func(c *lifecycletest.Cluster) { c.Run(nil, nil); c.Run(nil, nil) },
		"no Node to edit":               func(c *lifecycletest.Cluster) { c.Run(nil, nil); c.EditNode(nil) },
		"step 1 is nil":                 func(c *lifecycletest.Cluster) { c.Run(nil, nil, only(nil)) },
		"changes on every reconcile": func(c *lifecycletest.Cluster) {
			c.Run(nil, nil, only(func(_ context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
				metav1.SetMetaDataLabel(&claim.ObjectMeta, "version", claim.ResourceVersion)
				return reconcile.Result{}, nil
			}))
		},
	} {
		t.Run(want, func(t *testing.T) {
			reported, done := &failures{TB: t}, make(chan struct{})
			go func() {
				defer close(done)
				use(lifecycletest.NewCluster(reported))
			}()
			<-done
			expect.Contains(t, reported.said, want)
		})
	}
}

// waitsOnce waits on its first call for each claim. It remembers that on the claim, so a crash may make it wait again.
func waitsOnce(key string) lifecycle.StepFunc {
	return func(_ context.Context, claim *v1.NodeClaim) (reconcile.Result, error) {
		if metav1.HasAnnotation(claim.ObjectMeta, key) {
			return reconcile.Result{}, nil
		}
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, key, "true")
		return reconcile.Result{}, lifecycle.Wait("NotYet", key)
	}
}

func TestSimulatedCrashesWithAnImportersSteps(t *testing.T) {
	lifecycletest.Run(t, &testenv.Cloud{}, lifecycletest.Config{Options: []lifecycle.Option{
		lifecycle.WithDeletionSteps(waitsOnce("backup")),
		lifecycle.WithSteps(func(b lifecycle.Steps) []lifecycle.Step {
			return []lifecycle.Step{waitsOnce("quota"), lifecycle.StepFunc(b.Launch.Reconcile), waitsOnce("rack"), b.Registration, b.Initialization, b.Liveness}
		}),
	}})
}

func TestSimulatedCrashesWithStepsBuiltApart(t *testing.T) {
	lifecycletest.Run(t, &testenv.Cloud{}, lifecycletest.Config{
		NewReconciler: func(clk clock.Clock, kube client.Client, provider cloudprovider.CloudProvider, recorder events.Recorder, _ ...lifecycle.Option) lifecycle.Step {
			steps := []lifecycle.Step{
				lifecycle.NewLaunch(clk, kube, provider, recorder), lifecycle.NewRegistration(clk, kube, provider, recorder),
				lifecycle.NewInitialization(clk, kube, provider, recorder), lifecycle.NewLiveness(clk, kube, provider, recorder),
				lifecycle.NewFinalization(clk, kube, provider, recorder),
			}
			return lifecycle.StepFunc(func(ctx context.Context, claim *v1.NodeClaim) (_ reconcile.Result, err error) {
				for _, step := range steps {
					_, failure := step.Reconcile(ctx, claim)
					err = errors.Join(err, failure)
				}
				return reconcile.Result{}, err
			})
		},
	})
}
