package garbage_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/kube/clusterid"
	"github.com/slipway-sh/slipway/internal/nodeclaim/garbage"
	"github.com/slipway-sh/slipway/internal/nodeclaim/instance"
	"github.com/slipway-sh/slipway/internal/nodeclaim/metrics"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var cluster testenv.Env

func TestMain(m *testing.M) {
	os.Exit(testenv.Run(m, &cluster, testenv.Options{}))
}

// rig is a collector and its provider, whose instances have the cluster's ID.
type rig struct {
	*testenv.Cloud
	t         *testing.T
	clock     *clocktesting.FakeClock
	recorder  *testenv.Recorder
	collector *garbage.Collector
	clusterID string
	// inList and inGet change what the provider says about an instance.
	inList, inGet func(*v1.NodeClaim)
	// cacheIsEmpty hides all objects from the collector's cache.
	cacheIsEmpty bool
}

func newRig(t *testing.T) *rig {
	r := &rig{
		Cloud: &testenv.Cloud{Listing: testenv.ListsNameAndUID}, t: t, clock: clocktesting.NewFakeClock(time.Now()), recorder: &testenv.Recorder{},
		clusterID: lo.Must((&clusterid.Source{Reader: cluster.Client}).Get(t.Context())),
	}
	cached := interceptor.NewClient(cluster.Client, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			if r.cacheIsEmpty {
				return nil
			}
			return c.List(ctx, list, opts...)
		},
	})
	r.collector = garbage.NewCollector(garbage.Config{
		Clock: r.clock, Kube: cached, Live: cluster.Client, Recorder: r.recorder, Metrics: lo.Must(metrics.New()),
		Instances: instance.NewTracker(r.clock, cached, r, r.recorder, instance.Config{SettlingTime: 30 * time.Second}),
		Manages:   func(*v1.NodeClaim) bool { return true }, OrphanGrace: garbage.DefaultOrphanGrace, DeletesLostClaims: true,
	})
	return r
}

func (r *rig) describe(i *v1.NodeClaim, change func(*v1.NodeClaim)) *v1.NodeClaim {
	i.Annotations = map[string]string{v1alpha1.ClusterIDAnnotation: r.clusterID}
	if change != nil {
		change(i)
	}
	return i
}

func (r *rig) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	all, err := r.Cloud.List(ctx)
	return lo.Map(all, func(i *v1.NodeClaim, _ int) *v1.NodeClaim { return r.describe(i, r.inList) }), err
}

func (r *rig) Get(ctx context.Context, providerID string) (*v1.NodeClaim, error) {
	found, err := r.Cloud.Get(ctx, providerID)
	if err != nil {
		return nil, err
	}
	return r.describe(found, r.inGet), nil
}

var _ cloudprovider.CloudProvider = (*rig)(nil)

// orphan launches an instance for a NodeClaim that does not exist.
func (r *rig) orphan() *v1.NodeClaim {
	claim := testenv.Claim()
	claim.UID = uuid.NewUUID()
	return lo.Must(r.Create(r.t.Context(), claim))
}

// registered returns a NodeClaim that has an instance, and a Node that is not Ready.
func (r *rig) registered() (*v1.NodeClaim, *corev1.Node) {
	claim := testenv.Claim()
	cluster.Create(r.t, claim)
	node := testenv.Node(lo.Must(r.Create(r.t.Context(), claim)).Status.ProviderID)
	node.Labels, node.Status.Conditions = map[string]string{v1.NodeRegisteredLabelKey: "true"}, nil
	cluster.Create(r.t, node)
	testenv.EditStatus(r.t, &cluster, claim, func(c *v1.NodeClaim) {
		c.Status.ProviderID = node.Spec.ProviderID
		c.StatusConditions().SetTrue(v1.ConditionTypeLaunched)
		c.StatusConditions().SetTrue(v1.ConditionTypeRegistered)
	})
	return testenv.Current(r.t, &cluster, claim), node
}

// sweepFor sweeps now, and then every two minutes.
func (r *rig) sweepFor(d time.Duration) (err error) {
	for end := r.clock.Now().Add(d); ; r.clock.Step(2 * time.Minute) {
		err = errors.Join(err, r.collector.Sweep(r.t.Context()))
		if !r.clock.Now().Before(end) {
			return err
		}
	}
}

func TestAnOrphanIsReportedAtOnceAndTerminatedAfterTheGrace(t *testing.T) {
	r := newRig(t)
	orphan := r.orphan()
	expect.NoError(t, r.sweepFor(0))
	expect.Contains(t, r.recorder.Messages("OrphanedInstance")[0], orphan.Status.ProviderID, "once it has run no workload for 10m0s")
	expect.NoError(t, r.sweepFor(8*time.Minute))
	expect.Equal(t, "instances and reports during the grace", []int{len(r.Instances()), len(r.recorder.Messages("OrphanedInstance"))}, []int{1, 1})
	expect.NoError(t, r.sweepFor(2*time.Minute))
	expect.Equal(t, "instances after it", len(r.Instances()), 0)
}

func TestAPodBeginsTheGraceAgain(t *testing.T) {
	r := newRig(t)
	node := testenv.Node(r.orphan().Status.ProviderID)
	daemon, pod := testenv.Pod(node.Name), testenv.Pod(node.Name)
	daemon.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "cni", UID: "1", Controller: new(true)}}
	cluster.Create(t, node, daemon)
	expect.NoError(t, r.sweepFor(6*time.Minute))
	cluster.Create(t, pod)
	expect.NoError(t, r.sweepFor(2*time.Minute))
	cluster.ForceDelete(t, pod)
	expect.NoError(t, r.sweepFor(8*time.Minute))
	expect.Equal(t, "instances", len(r.Instances()), 1)
	expect.NoError(t, r.sweepFor(2*time.Minute))
	expect.Equal(t, "instances at last", len(r.Instances()), 0)
	expect.NoError(t, cluster.Gone(t, node))
}

func TestAnInstanceThatMayBeNeededIsNeverTerminated(t *testing.T) {
	marked := func(id string) func(*v1.NodeClaim) {
		return func(i *v1.NodeClaim) { i.Annotations[v1alpha1.ClusterIDAnnotation] = id }
	}
	for _, tc := range []struct {
		name    string
		prepare func(*rig, *v1.NodeClaim)
	}{
		{"it has no mark", func(r *rig, _ *v1.NodeClaim) { r.inList, r.inGet = marked(""), marked("") }},
		{"only List says that it is this cluster's", func(r *rig, _ *v1.NodeClaim) { r.inGet = marked("another") }},
		{"Get says that it is another claim's", func(r *rig, _ *v1.NodeClaim) { r.inGet = func(i *v1.NodeClaim) { i.UID = "another" } }},
		{"a pod's Node is gone", func(r *rig, _ *v1.NodeClaim) { cluster.Create(r.t, testenv.Pod("deleted")) }},
		{"its Node is under maintenance", func(r *rig, orphan *v1.NodeClaim) {
			node := testenv.Node(orphan.Status.ProviderID)
			node.Annotations = map[string]string{v1alpha1.MaintenanceAnnotation: "{}"}
			cluster.Create(r.t, node)
		}},
		{"a restored claim has its name", func(r *rig, orphan *v1.NodeClaim) {
			restored := testenv.Claim()
			restored.Name = orphan.Name
			cluster.Create(r.t, restored)
		}},
		{"only the cache lacks its pod", func(r *rig, orphan *v1.NodeClaim) {
			node := testenv.Node(orphan.Status.ProviderID)
			cluster.Create(r.t, node, testenv.Pod(node.Name))
			r.cacheIsEmpty = true
		}},
		{"only the cache lacks its claim", func(r *rig, orphan *v1.NodeClaim) {
			claim := testenv.Claim()
			cluster.Create(r.t, claim)
			testenv.EditStatus(r.t, &cluster, claim, func(c *v1.NodeClaim) { c.Status.ProviderID = orphan.Status.ProviderID })
			r.cacheIsEmpty = true
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			tc.prepare(r, r.orphan())
			expect.NoError(t, r.sweepFor(20*time.Minute))
			expect.Equal(t, "instances", len(r.Instances()), 1)
		})
	}
}

func TestOrphansAreTerminatedWithinALimit(t *testing.T) {
	r := newRig(t)
	lo.Times(20, func(int) *v1.NodeClaim { return r.orphan() })
	expect.NoError(t, r.sweepFor(10*time.Minute))
	expect.Equal(t, "instances after the first five", len(r.Instances()), 15)
	expect.NoError(t, r.sweepFor(4*time.Minute))
	expect.Equal(t, "instances four minutes later", len(r.Instances()), 11)
}

func TestOrphansThatCannotBeTerminatedDoNotStarveTheOthers(t *testing.T) {
	r := newRig(t)
	stuck := lo.Times(5, func(int) string { return r.orphan().Name })
	r.orphan()
	r.BeforeDelete = func(i *v1.NodeClaim) error { return lo.Ternary(lo.Contains(stuck, i.Name), errors.New("locked"), nil) }
	expect.ErrorHas(t, r.sweepFor(12*time.Minute), "locked")
	expect.Equal(t, "instances", len(r.Instances()), 5)
}

func TestWhichClaimsHaveLostTheirInstance(t *testing.T) {
	for _, tc := range []struct {
		name    string
		prepare func(*rig, *v1.NodeClaim, *corev1.Node)
		after   time.Duration
		deleted bool
	}{
		{"one whose instance has ended", func(r *rig, c *v1.NodeClaim, _ *corev1.Node) { r.Kill(c.Status.ProviderID) }, 2 * time.Minute, true},
		{"not while a new instance may be invisible", func(r *rig, c *v1.NodeClaim, _ *corev1.Node) { r.Kill(c.Status.ProviderID) }, 0, false},
		{"not while its Node is Ready", func(r *rig, c *v1.NodeClaim, node *corev1.Node) {
			r.Kill(c.Status.ProviderID)
			testenv.EditStatus(r.t, &cluster, node, func(n *corev1.Node) { n.Status.Conditions = testenv.Node("").Status.Conditions })
		}, 2 * time.Minute, false},
		{"not while its Node is under maintenance", func(r *rig, c *v1.NodeClaim, node *corev1.Node) {
			r.Kill(c.Status.ProviderID)
			testenv.Edit(r.t, &cluster, node, func(n *corev1.Node) { n.Annotations = map[string]string{v1alpha1.MaintenanceAnnotation: "{}"} })
		}, 2 * time.Minute, false},
		{"one whose providerID has gone to another cluster", func(r *rig, _ *v1.NodeClaim, _ *corev1.Node) {
			r.inList = func(i *v1.NodeClaim) { i.Name, i.UID = "theirs", "theirs" }
			r.inGet = r.inList
		}, 2 * time.Minute, true},
		{"not if only List says so", func(r *rig, _ *v1.NodeClaim, _ *corev1.Node) {
			r.inList = func(i *v1.NodeClaim) { i.DeletionTimestamp = new(metav1.Now()) }
		}, 2 * time.Minute, false},
		{"one whose providerID has gone to another claim, whose Node has joined", func(r *rig, c *v1.NodeClaim, _ *corev1.Node) {
			next := testenv.Claim()
			cluster.Create(r.t, next, testenv.Node(c.Status.ProviderID, v1.UnregisteredNoExecuteTaint))
			r.inList = func(i *v1.NodeClaim) { i.Name, i.UID = next.Name, next.UID }
			r.inGet = r.inList
		}, 2 * time.Minute, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			claim, node := r.registered()
			tc.prepare(r, claim, node)
			expect.NoError(t, r.sweepFor(tc.after))
			expect.Equal(t, "the claim is deleted", cluster.Gone(t, claim) == nil, tc.deleted)
		})
	}
}

func TestAFifthOfTheClaimsMayLoseTheirInstanceAtOnce(t *testing.T) {
	for lost, wantErr := range map[int]string{3: "", 4: "lacks the instances of 4 of 15"} {
		t.Run(wantErr, func(t *testing.T) {
			r := newRig(t)
			claims := lo.Times(15, func(int) *v1.NodeClaim { claim, _ := r.registered(); return claim })
			for _, claim := range claims[:lost] {
				r.Kill(claim.Status.ProviderID)
			}
			expect.ErrorHas(t, r.sweepFor(2*time.Minute), wantErr)
			expect.Equal(t, "deleted", lo.CountBy(claims, func(c *v1.NodeClaim) bool { return cluster.Gone(t, c) == nil }), lo.Ternary(wantErr == "", lost, 0))
		})
	}
}
