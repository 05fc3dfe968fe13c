package explain

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/leader"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

// Times are minutes after the claim's creation. It launches at minute 1, and its Node
// joins at 2, registers at 3 and initializes at 7. The plugin looks at minute 60.
func minute(n int) metav1.Time {
	return metav1.NewTime(time.Date(2030, time.January, 1, 12, n, 0, 0, time.UTC))
}

// An edit changes Facts. The functions below are edits, or return one.
type edit = func(*Facts)

// given returns the Facts of a caller who may read everything. The first edit is a stage, such as inService.
func given(edits ...edit) *Facts {
	f := &Facts{Now: minute(60).Time, sawNodes: true, sawPods: true, sawBudgets: true, sawAttachments: true}
	combine(edits...)(f)
	return f
}

func combine(edits ...edit) edit {
	return func(f *Facts) {
		for _, apply := range edits {
			apply(f)
		}
	}
}

func launching(f *Facts) {
	f.Pool = &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}}
	f.Claim = &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name: "gpu-abc", CreationTimestamp: minute(0), Labels: map[string]string{v1.NodePoolLabelKey: "gpu"}, Finalizers: []string{v1.TerminationFinalizer},
		},
		Spec: v1.NodeClaimSpec{NodeClassRef: &v1.NodeClassReference{Group: "example.com", Kind: "MetalClass", Name: "big"}},
	}
	for _, conditionType := range []string{"Launched", "Registered", "Initialized"} {
		claimSays(conditionType, "AwaitingReconciliation", "")(f)
	}
}

func registering(f *Facts) {
	combine(launching, passed("Launched", 1))(f)
	f.Claim.Status.ProviderID = "metal://7"
}

func initializing(f *Facts) {
	combine(registering, plainNode, passed("Registered", 3))(f)
	f.Claim.Status.NodeName, f.Node.Finalizers = f.Node.Name, []string{v1.TerminationFinalizer}
}

func inService(f *Facts) {
	combine(initializing, passed("Initialized", 7))(f)
}

// plainNode adds a Ready Node, and no claim.
func plainNode(f *Facts) {
	f.Node = &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "gpu-7", CreationTimestamp: minute(2)},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: minute(4)}},
			NodeInfo:   corev1.NodeSystemInfo{BootID: "boot-1"},
		},
	}
}

func nodeGone(f *Facts) { f.Node = nil }

func nodesUnread(f *Facts) { f.Node, f.sawNodes = nil, false }

func podsUnread(f *Facts) { f.Pods, f.sawPods = nil, false }

func forbidden(what string) edit {
	return func(f *Facts) { f.Unchecked = append(f.Unchecked, Unchecked{What: what, Why: "you may not read them"}) }
}

func claimCondition(c status.Condition) edit {
	return func(f *Facts) {
		others := slices.DeleteFunc(f.Claim.Status.Conditions, func(old status.Condition) bool { return old.Type == c.Type })
		f.Claim.Status.Conditions = slices.Concat(others, []status.Condition{c})
	}
}

func passed(conditionType string, at int) edit {
	return claimCondition(status.Condition{Type: conditionType, Status: metav1.ConditionTrue, LastTransitionTime: minute(at)})
}

// claimSays sets a condition that has been Unknown since the claim's creation.
func claimSays(conditionType, reason, message string) edit {
	return claimCondition(status.Condition{Type: conditionType, Status: metav1.ConditionUnknown, Reason: reason, Message: message, LastTransitionTime: minute(0)})
}

func poolSays(conditionType string, value metav1.ConditionStatus, message string) edit {
	return func(f *Facts) {
		f.Pool.Status.Conditions = []status.Condition{{Type: conditionType, Status: value, Message: message, LastTransitionTime: minute(20)}}
	}
}

// kubeletSays changes the Ready condition at minute 40.
func kubeletSays(value corev1.ConditionStatus, message string) edit {
	return func(f *Facts) {
		f.Node.Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: value, Message: message, LastTransitionTime: minute(40)}
	}
}

func kubeletSilent(f *Facts) { kubeletSays(corev1.ConditionUnknown, "")(f) }

const cilium = "node.cilium.io/agent-not-ready"

func noSchedule(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
}

func tainted(t corev1.Taint) edit {
	return func(f *Facts) { f.Node.Spec.Taints = append(f.Node.Spec.Taints, t) }
}

// startupTaint is on both the claim and the Node.
func startupTaint(key string) edit {
	return combine(tainted(noSchedule(key)), func(f *Facts) { f.Claim.Spec.StartupTaints = append(f.Claim.Spec.StartupTaints, noSchedule(key)) })
}

// cordoned cordons the Node at minute 30.
func cordoned(f *Facts) {
	f.Node.Spec.Unschedulable = true
	tainted(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule, TimeAdded: new(minute(30))})(f)
}

// claimDeleted deletes the claim at minute 50.
func claimDeleted(f *Facts) { f.Claim.DeletionTimestamp = new(minute(50)) }

// nodeDeleted deletes the Node at minute 51.
func nodeDeleted(f *Facts) { f.Node.DeletionTimestamp = new(minute(51)) }

func gracePeriod(period time.Duration) edit {
	return func(f *Facts) { f.Claim.Spec.TerminationGracePeriod = &metav1.Duration{Duration: period} }
}

// slipwayLeads has limits that all differ from Karpenter's.
func slipwayLeads(f *Facts) {
	f.Controller = &leader.Settings{Lifecycle: true, Limits: deadline.Limits{
		Launch: 10 * time.Minute, Registration: 20 * time.Minute, Initialization: 30 * time.Minute, Rejoin: 8 * time.Minute,
	}}
}

// runs adds a Ready pod of ReplicaSet shop/web, after the edits.
func runs(name string, edits ...func(*corev1.Pod)) edit {
	return func(f *Facts) {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: name, Labels: map[string]string{},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", Controller: new(true)}},
			},
			Status: corev1.PodStatus{
				Phase: corev1.PodRunning, StartTime: new(minute(10)),
				Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: minute(11)}},
			},
		}
		for _, apply := range edits {
			apply(pod)
		}
		f.Pods = append(f.Pods, pod)
	}
}

func ofDaemonSet(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "DaemonSet" }

func graceEnds(at int) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.DeletionTimestamp = new(minute(at)) }
}

func doNotDisrupt(value string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations = map[string]string{v1.DoNotDisruptAnnotationKey: value} }
}

// budget adds one over all pods of the namespace shop. If it has none to spare, that is since minute 15.
func budget(name string, spare int32) edit {
	return func(f *Facts) {
		allowed := metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: lo.Ternary(spare > 0, metav1.ConditionTrue, metav1.ConditionFalse), LastTransitionTime: minute(15),
		}
		f.Budgets = append(f.Budgets, policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
			Status:     policyv1.PodDisruptionBudgetStatus{DesiredHealthy: 2, CurrentHealthy: 2 + spare, DisruptionsAllowed: spare, Conditions: []metav1.Condition{allowed}},
		})
	}
}

// heldPod adds the pod shop/web-1, and the budget shop/web that holds it.
func heldPod(f *Facts) { combine(runs("web-1"), budget("web", 0))(f) }

// slurmWorker adds a pod that its NodeSet shields, with that record of its Slurm drain.
func slurmWorker(record string) edit {
	return combine(budget("gpu-shield", 0), runs("gpu-0", func(pod *corev1.Pod) {
		pod.OwnerReferences[0].Kind, pod.OwnerReferences[0].Name = "NodeSet", "gpu"
		pod.Labels[v1alpha1.ShieldLabel], pod.Annotations = "gpu", map[string]string{v1alpha1.SlurmDrainAnnotation: record}
	}))
}

// leased has "remediation" hold a Lease for the node from that minute, for half an hour.
func leased(namespace string, from int) edit {
	return func(f *Facts) {
		at := metav1.NewMicroTime(minute(from).Time)
		f.Leases = append(f.Leases, coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "gpu-7"},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("remediation"), LeaseDurationSeconds: new(int32(1800)), AcquireTime: &at, RenewTime: &at},
		})
	}
}

type requestEdit = func(*v1alpha1.NodeMaintenance)

// requested adds the NodeMaintenance fans, created at minute 25, after the edits.
func requested(edits ...requestEdit) edit {
	return func(f *Facts) { f.Requests = append(f.Requests, newRequest("fans", edits...)) }
}

func newRequest(name string, edits ...requestEdit) *v1alpha1.NodeMaintenance {
	r := &v1alpha1.NodeMaintenance{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: minute(25)}}
	for _, apply := range edits {
		apply(r)
	}
	return r
}

// inState sets the request's phase and Drained condition at minute 26.
func inState(phase v1alpha1.MaintenancePhase, reason, message string) requestEdit {
	return func(r *v1alpha1.NodeMaintenance) {
		r.Status.Phase, r.Status.Conditions = phase, []metav1.Condition{{Type: "Drained", Reason: reason, Message: message, LastTransitionTime: minute(26)}}
	}
}

// evicting has the drain start at minute 30, with these pods yet to leave.
func evicting(pods ...string) requestEdit {
	return func(r *v1alpha1.NodeMaintenance) {
		inState("Running", "Draining", "")(r)
		r.Status.DrainStartTime = minute(30)
		r.Status.PendingPodsRefs = lo.Map(pods, func(name string, _ int) v1alpha1.PodReference {
			return v1alpha1.PodReference{Namespace: "shop", Name: name}
		})
	}
}

// drained has the drain end at minute 35.
func drained(r *v1alpha1.NodeMaintenance) {
	inState("Succeeded", "Drained", "")(r)
	r.Status.DrainStartTime, r.Status.DrainEndTime = minute(30), minute(35)
}

// recordedHold is the controller's record of what holds shop/web-1.
func recordedHold(reason, message string) requestEdit {
	return func(r *v1alpha1.NodeMaintenance) {
		r.Status.BlockingPods = []v1alpha1.BlockingPod{{PodReference: v1alpha1.PodReference{Namespace: "shop", Name: "web-1"}, Reason: reason, Message: message}}
	}
}

func kindsOf(blockers []Blocker) string {
	return strings.Join(lo.Map(blockers, func(b Blocker, _ int) string { return b.Kind }), " ")
}

// A blockerCase expects these kinds of blocker, separated by spaces. The other fields are
// about the last blocker, and are checked only where they are set.
type blockerCase struct {
	name  string
	facts *Facts
	kinds string

	subject string
	// owner is a part of the owner, and says a part of the message, the details or the command.
	owner, says string
	// since and deadline are minutes.
	since, deadline int
}

func (tc blockerCase) check(t *testing.T, got []Blocker) {
	t.Helper()
	expect.Equal(t, "kinds of blocker", kindsOf(got), tc.kinds)
	for _, b := range got {
		if b.Message == "" || b.Owner == "" || b.Action == "" {
			t.Fatalf("a blocker lacks its message, its owner or what to do: %+v", b)
		}
	}
	last := lo.LastOrEmpty(got)
	expect.Contains(t, last.Owner, tc.owner)
	expect.Contains(t, strings.Join(append([]string{last.Message, last.Command}, last.Details...), "\n"), tc.says)
	if tc.subject != "" {
		expect.Equal(t, "subject", last.Subject, tc.subject)
	}
	if tc.since != 0 {
		expect.Equal(t, "since", last.Since, minute(tc.since))
	}
	if tc.deadline != 0 {
		expect.Equal(t, "deadline", lo.FromPtr(last.Deadline).At, minute(tc.deadline))
	}
}

// expectBlockers runs each case against the blockers that Judge reports.
func expectBlockers(t *testing.T, cases []blockerCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) { tc.check(t, Judge(tc.facts).Blockers) })
	}
}

// expectNote expects a note with that text, or no note at all if the text is empty.
func expectNote(t *testing.T, notes []string, part string) {
	t.Helper()
	if part == "" {
		expect.Equal(t, "notes", notes, nil)
	}
	expect.Contains(t, strings.Join(notes, "\n"), part)
}
