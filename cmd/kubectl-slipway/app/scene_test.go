package app_test

import (
	"encoding/json"
	"path"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/leader"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/readiness/gate"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

const (
	providerID = "cloud://i-0a1b2c"
	cilium     = "node.cilium.io/agent-not-ready"
	// later is when a scene is looked at. The server dates some things itself, and
	// those are shown as 14m old if the scene takes less than a minute to set.
	later = 14*time.Minute + 59*time.Second
)

// A scene is a node, and the objects around it, as controllers would have left them.
type scene struct {
	*testing.T
	start time.Time
	pool  *v1.NodePool
	claim *v1.NodeClaim
	node  *corev1.Node
}

func newScene(t *testing.T) *scene {
	return &scene{T: t, start: time.Now().Truncate(time.Second)}
}

func (s *scene) viewer() user {
	return user{T: s.T, kubeconfig: cluster.Kubeconfig, now: s.start.Add(later)}
}

func (s *scene) at(seconds int) metav1.Time {
	return metav1.NewTime(s.start.Add(time.Duration(seconds) * time.Second))
}

func noSchedule(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
}

func (s *scene) created(edits ...func(*v1.NodeClaim)) {
	s.pool = testenv.Pool()
	s.pool.Name = "gpu"
	cluster.Create(s.T, s.pool)
	s.claim = testenv.InPool(testenv.Claim(), s.pool)
	s.claim.Name, s.claim.Finalizers = "gpu-x7k2p", []string{v1.TerminationFinalizer}
	for _, edit := range edits {
		edit(s.claim)
	}
	cluster.Create(s.T, s.claim)
	s.start = s.claim.CreationTimestamp.Time
}

func withStartupTaints(taints ...corev1.Taint) func(*v1.NodeClaim) {
	return func(c *v1.NodeClaim) { c.Spec.StartupTaints = taints }
}

func (s *scene) condition(conditionType string, state metav1.ConditionStatus, reason, message string, at metav1.Time) {
	testenv.EditStatus(s.T, &cluster, s.claim, func(c *v1.NodeClaim) {
		c.Status.Conditions = append(lo.Reject(c.Status.Conditions, func(c status.Condition, _ int) bool { return c.Type == conditionType }),
			status.Condition{Type: conditionType, Status: state, Reason: reason, Message: message, LastTransitionTime: at})
	})
}

func (s *scene) reach(conditionType string, at metav1.Time) {
	s.condition(conditionType, metav1.ConditionTrue, path.Base(conditionType), "", at)
}

func (s *scene) await(conditionType, reason, message string) {
	s.condition(conditionType, metav1.ConditionUnknown, reason, message, s.at(0))
}

func (s *scene) launched(edits ...func(*v1.NodeClaim)) {
	s.created(edits...)
	testenv.EditStatus(s.T, &cluster, s.claim, func(c *v1.NodeClaim) { c.Status.ProviderID = providerID })
	s.reach(v1.ConditionTypeLaunched, s.at(3))
	s.await(v1.ConditionTypeRegistered, "NodeNotFound", "")
}

// joined adds a Ready Node, with the claim's startup taints if there is a claim.
func (s *scene) joined(taints ...corev1.Taint) {
	s.node = testenv.Node(providerID, append(taints, lo.FromPtr(s.claim).Spec.StartupTaints...)...)
	s.node.Name, s.node.Status.Conditions[0].LastTransitionTime = "gpu-7", s.at(50)
	cluster.Create(s.T, s.node)
}

func (s *scene) registered(edits ...func(*v1.NodeClaim)) {
	s.launched(edits...)
	s.joined()
	s.editNode(func(n *corev1.Node) {
		n.Labels, n.Finalizers = map[string]string{v1.NodePoolLabelKey: s.pool.Name}, []string{v1.TerminationFinalizer}
		n.OwnerReferences = []metav1.OwnerReference{{APIVersion: "karpenter.sh/v1", Kind: "NodeClaim", Name: s.claim.Name, UID: s.claim.UID}}
	})
	testenv.EditStatus(s.T, &cluster, s.claim, func(c *v1.NodeClaim) { c.Status.NodeName = s.node.Name })
	s.reach(v1.ConditionTypeRegistered, s.at(41))
	s.await(v1.ConditionTypeInitialized, "NodeNotReady", "")
}

func (s *scene) initialized(edits ...func(*v1.NodeClaim)) {
	s.registered(edits...)
	s.reach(v1.ConditionTypeInitialized, s.at(55))
}

// deleted returns a time just after the deletion.
func (s *scene) deleted() metav1.Time {
	s.delete(s.claim, s.node)
	return metav1.NewTime(testenv.Current(s.T, &cluster, s.claim).DeletionTimestamp.Add(time.Second))
}

func (s *scene) delete(objects ...client.Object) {
	for _, object := range objects {
		expect.NoError(s.T, cluster.Client.Delete(s.Context(), object))
	}
}

func (s *scene) editNode(edit func(*corev1.Node)) {
	testenv.Edit(s.T, &cluster, s.node, edit)
}

func (s *scene) taint(taints ...corev1.Taint) {
	s.editNode(func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, taints...) })
}

func (s *scene) notReady(state corev1.ConditionStatus, reason, message string) {
	testenv.EditStatus(s.T, &cluster, s.node, func(n *corev1.Node) {
		n.Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: state, Reason: reason, Message: message, LastTransitionTime: s.at(120)}
	})
}

func (s *scene) pod(name string, edits ...func(*corev1.Pod)) *corev1.Pod {
	return cluster.RunPod(s.T, s.node.Name, append([]func(*corev1.Pod){ownedBy("StatefulSet", "db"), func(p *corev1.Pod) {
		p.Name, p.Labels = name, map[string]string{"pod": name}
	}}, edits...)...)
}

func ownedBy(kind, name string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: "owner", Controller: new(true)}}
	}
}

func (s *scene) budget(name string, pod *corev1.Pod, allowed int32) *policyv1.PodDisruptionBudget {
	return cluster.Protect(s.T, pod, allowed, func(b *policyv1.PodDisruptionBudget) { b.Name = name })
}

// gate adds one, with the agent's report unless that is empty.
func (s *scene) gate(name, key string, report gate.Report) {
	g := testenv.Gate(name, key, testenv.SocketProbe("/run/"+name+".sock"))
	if cluster.Create(s.T, g); report.Status != "" {
		testenv.EditStatus(s.T, &cluster, s.node, func(n *corev1.Node) { gate.Write(n, g, report, s.at(60).Time) })
	}
}

func failing(message string) gate.Report {
	return gate.Report{Status: corev1.ConditionFalse, Reason: v1alpha1.ReasonNotYetOpen, Message: message}
}

func (s *scene) lease(meta metav1.ObjectMeta, holder string) {
	meta.Namespace = metav1.NamespaceDefault
	cluster.Create(s.T, &coordinationv1.Lease{ObjectMeta: meta, Spec: coordinationv1.LeaseSpec{
		HolderIdentity: &holder, LeaseDurationSeconds: new(int32(3600)),
		AcquireTime: new(metav1.NewMicroTime(s.at(100).Time)), RenewTime: new(metav1.NewMicroTime(s.at(600).Time)),
	}})
}

func (s *scene) nodeLease(holder string) {
	s.lease(metav1.ObjectMeta{Name: s.node.Name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: s.node.Name, UID: s.node.UID}}}, holder)
}

// led has a slipway-controller with a provider lead.
func (s *scene) led() {
	limits := deadline.Limits{Launch: 20 * time.Minute, Registration: 25 * time.Minute, Initialization: 30 * time.Minute}
	s.lease(metav1.ObjectMeta{Name: leader.LeaseName, Labels: leader.Settings{Lifecycle: true, Limits: limits, NodeLeaseNamespace: metav1.NamespaceDefault}.Labels()}, "controller")
}

// request adds a NodeMaintenance in the state that the reason gives.
func (s *scene) request(reason, message string, edits ...func(*v1alpha1.NodeMaintenance)) {
	r := testenv.Maintenance(s.node.Name)
	r.Name, r.Spec.Reason, r.Spec.Deadline = "fans", "New fans", &v1alpha1.DrainDeadline{After: metav1.Duration{Duration: time.Hour}}
	if cluster.Create(s.T, r); reason == "" {
		return
	}
	testenv.EditStatus(s.T, &cluster, r, func(r *v1alpha1.NodeMaintenance) {
		r.Status.Phase, r.Status.Conditions = v1alpha1.MaintenancePending, []metav1.Condition{
			{Type: v1alpha1.ConditionDrained, Status: metav1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: r.CreationTimestamp},
		}
		for _, edit := range edits {
			edit(r)
		}
	})
}

// worker adds the first pod of a NodeSet with Slurm.
func (s *scene) worker(set string, drain v1alpha1.SlurmDrain) {
	s.budget(set+"-shield", s.pod(set+"-0", ownedBy("NodeSet", set), func(p *corev1.Pod) {
		p.Labels, p.Annotations = map[string]string{v1alpha1.ShieldLabel: set}, map[string]string{v1alpha1.SlurmDrainAnnotation: string(lo.Must(json.Marshal(drain)))}
	}), 0)
}
