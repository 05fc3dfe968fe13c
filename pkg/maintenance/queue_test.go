package maintenance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-sh/slipway/internal/maintenance/census"
	"github.com/slipway-sh/slipway/internal/maintenance/policy"
	"github.com/slipway-sh/slipway/internal/maintenance/progress"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// fleetOf makes a Node of each word, "name:trait:trait". Its zone is its first letter, unless that is x, or what follows a dash.
func fleetOf(words string) *census.Fleet {
	return census.NewFleet(lo.Map(strings.Fields(words), func(word string, _ int) *corev1.Node {
		parts, node := strings.Split(word, ":"), testenv.Node("")
		node.Name, node.Labels = parts[0], lo.OmitByValues(map[string]string{"zone": word[:1]}, []string{"x"})
		if _, rack, has := strings.Cut(node.Name, "-"); has {
			node.Labels["zone"] = rack
		}
		for _, trait := range parts[1:] {
			switch trait {
			case "cp":
				node.Labels["node-role.kubernetes.io/control-plane"] = ""
			case "etcd", "controlplane":
				node.Labels["node-role.kubernetes.io/"+trait] = "true"
			case "broken":
				node.Status.Conditions = nil
			case "cordoned":
				node.Spec.Unschedulable = true
			case "deleted":
				node.DeletionTimestamp = new(metav1.Now())
			case "gated":
				node.Annotations = map[string]string{v1alpha1.RestoredTaintsAnnotation: "{}"}
			default:
				node.Spec.Taints = []corev1.Taint{{Key: trait}}
			}
		}
		return node
	}))
}

// requestsFor makes a request of each word, "node:trait:trait". They arrive in that order, against that of their names.
func requestsFor(words string) []*v1alpha1.NodeMaintenance {
	return lo.Map(strings.Fields(words), func(word string, i int) *v1alpha1.NodeMaintenance {
		request := testenv.Maintenance(strings.Split(word, ":")[0])
		request.Name, request.ResourceVersion, request.Spec.DryRun = fmt.Sprint("request-", 9-i), fmt.Sprint(9+i), strings.Contains(word, ":dry")
		if strings.Contains(word, ":admitted") {
			request.Finalizers, request.Status.Conditions = []string{v1alpha1.MaintenanceFinalizer}, []metav1.Condition{{Type: "Admitted", Status: "True"}}
		}
		request.Spec.Urgent = strings.Contains(word, ":urgent")
		if strings.Contains(word, ":failed") {
			request.Status.Phase = v1alpha1.MaintenanceFailed
		}
		if strings.Contains(word, ":edited") {
			request.Status.Arrival, request.ResourceVersion = request.ResourceVersion, "100"
		}
		return request
	})
}

func TestWhichRequestsAreAdmitted(t *testing.T) {
	const four = "a1 a2 b1 b2"
	for _, tc := range []struct{ name, limit, perZone, nodes, requests, want string }{
		{"a small fleet has room for one", "10%", "", four, "a1 a2", "ok FleetLimit"},
		{"a percentage is rounded down", "74%", "", four, "a1 a2 b1", "ok ok FleetLimit"},
		{"an edit keeps a request's place", "1", "", four, "a1:edited a2", "ok FleetLimit"},
		{"an admitted request counts before its cordon", "1", "", four, "a1 a2:admitted", "FleetLimit -"},
		{"and once after it", "2", "", "a1:cordoned a2 a3", "a1:admitted a2", "- ok"},
		{"a failed one counts until it has given its node back", "1", "", four, "a1:admitted:failed a2", "- FleetLimit"},
		{"and no longer", "1", "", four, "a1:failed a1", "- ok"},
		{"a dry run takes no room, and comes last", "1", "", four, "a1:dry a1", "DuplicateRequest ok"},
		{"every kind of down counts", "6", "", "a1 b1:broken b2:cordoned b3:deleted b4:gated b5:karpenter.sh/disrupted b6:ToBeDeletedByClusterAutoscaler", "a1", "FleetLimit"},
		{"another taint does not", "1", "", "a1 b1:dedicated", "a1", "ok"},
		{"a node that is down may be repaired in a fleet over its limit", "1", "", "a1 b1:broken b2:broken", "a1 b1", "FleetLimit ok"},
		{"and takes no more room", "2", "", "a1 b1:broken", "b1 a1", "ok ok"},
		{"but an outage does not admit the whole queue", "2", "", "a1 b1:broken b2:cordoned", "a1:admitted b1 b2", "- ok FleetLimit"},
		{"a full zone holds up no other", "3", "1", four, "a1 a2 b1", "ok LabelLimit ok"},
		{"a zone's percentage is of that zone", "9", "50%", four + " a3 a4", "a1 a2 a3 b1 b2", "ok ok LabelLimit ok LabelLimit"},
		{"a node with no zone has only the fleet's limit", "2", "1", "x1 x2 x3", "x1 x2 x3", "ok ok FleetLimit"},
		{"one control-plane node at a time", "9", "", "a1:cp a2:cp:broken a3", "a2 a1 a3", "ok ControlPlane ok"},
		{"one etcd node at a time", "9", "", "a1:etcd a2:etcd a3:etcd", "a1 a2 a3", "ok ControlPlane ControlPlane"},
		{"one of RKE's control-plane nodes at a time", "9", "", "a1:controlplane a2:controlplane", "a1 a2", "ok ControlPlane"},
		{"an urgent request goes first", "1", "", four, "a1 a2:urgent b1:urgent", "FleetLimit ok FleetLimit"},
		{"but not over a limit", "1", "", four, "a1:admitted a2:urgent", "- FleetLimit"},
		{"and it fails no earlier request for its node", "1", "", four, "a1 a1:urgent", "ok DuplicateRequest"},
		{"none while another is down", "9", "", "a1:cp:cordoned a2:cp:broken", "a1", "ControlPlane"},
		{"but one of two broken ones may be repaired", "9", "", "a1:cp:broken a2:cp:broken", "a1 a2", "ok ControlPlane"},
		{"a second request fails, even while the first waits", "1", "", four, "a1 a2 a2", "ok FleetLimit DuplicateRequest"},
		{"but it may follow one that is ending", "9", "", four, "a1:admitted:failed a1", "- PreviousRequest"},
		{"a node that is missing or leaving takes no room", "2", "", "a1 a2:deleted", "c1 a2 a1", "NodeNotFound NodeGone ok"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			budget, requests := Budget{Limit: new(intstr.Parse(tc.limit))}, requestsFor(tc.requests)
			if tc.perZone != "" {
				budget.PerLabel = map[string]intstr.IntOrString{"zone": intstr.Parse(tc.perZone)}
			}
			expect.Equal(t, "verdicts", lo.Map(requests, func(request *v1alpha1.NodeMaintenance, _ int) string {
				if progress.Holds(request) || progress.IsOver(request) {
					return "-"
				}
				return lo.CoalesceOrEmpty(judge(request, requests, fleetOf(tc.nodes), rules{budget: budget}).reason, "ok")
			}), strings.Fields(tc.want))
		})
	}
}

func TestAPolicyLimitsTheNodesThatItSelects(t *testing.T) {
	for _, tc := range []struct{ name, limit, nodes, requests, want string }{
		{"other nodes go past it", "1", "a1 a2 b1", "a1 a2 b1", "ok PolicyLimit ok"},
		{"a percentage is of its nodes", "50%", "a1 a2 a3 b1 b2 b3", "a1 a2", "ok PolicyLimit"},
		{"its nodes that are down count", "1", "a1 a2:broken b1:broken", "a1:urgent", "PolicyLimit"},
		{"zero allows none", "0", "a1", "a1", "PolicyLimit"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			zoneA := policy.New(&v1alpha1.MaintenancePolicy{Spec: v1alpha1.MaintenancePolicySpec{
				NodeSelector: v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{"zone": "a"}}, MaxUnavailable: new(intstr.Parse(tc.limit)),
			}})
			requests, r := requestsFor(tc.requests), rules{budget: Budget{Limit: new(intstr.FromInt(9))}, policies: []*policy.Policy{zoneA}}
			expect.Equal(t, "verdicts", lo.Map(requests, func(request *v1alpha1.NodeMaintenance, _ int) string {
				return lo.CoalesceOrEmpty(judge(request, requests, fleetOf(tc.nodes), r).reason, "ok")
			}), strings.Fields(tc.want))
		})
	}
}

func TestOnlyRequestsWithANewVerdictAreWoken(t *testing.T) {
	nodes, requests := fleetOf("a1 a2 a3"), requestsFor("a1:admitted a2 a3")
	for _, request := range requests[1:] {
		v := judge(request, requests, nodes, rules{})
		request.Status.Conditions = []metav1.Condition{{Type: "Admitted", Reason: v.reason, Message: v.message}}
	}
	outdated := func(all []*v1alpha1.NodeMaintenance) []*v1alpha1.NodeMaintenance {
		return lo.FilterMap(judgeAll(all, nodes, rules{}), func(c checkedRequest, _ int) (*v1alpha1.NodeMaintenance, bool) { return c.request, c.isOutdated() })
	}
	expect.Equal(t, "woken with no change", outdated(requests), nil)
	expect.Equal(t, "woken once the first has gone", outdated(requests[1:]), requests[1:2])
}

func TestOneNodeThatChangesOutdatesFewOfALongQueue(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	paced := func(started time.Duration, windows ...v1alpha1.MaintenanceWindow) []*policy.Policy {
		p := policy.New(&v1alpha1.MaintenancePolicy{Spec: v1alpha1.MaintenancePolicySpec{MinInterval: metav1.Duration{Duration: 20 * time.Hour}, Windows: windows}})
		p.IntervalStart, p.Status.IntervalRequestUID = now.Add(-started), "another"
		return []*policy.Policy{p}
	}
	nightly := v1alpha1.MaintenanceWindow{Start: "22:00", End: "23:00", TimeZone: "UTC"}
	limit := func(fleet, perZone string) rules {
		return rules{now: now, budget: Budget{Limit: new(intstr.Parse(fleet)), PerLabel: lo.Ternary(perZone == "", nil, map[string]intstr.IntOrString{"zone": intstr.Parse(perZone)})}}
	}
	waiting := strings.Join(lo.Times(999, func(i int) string { return fmt.Sprintf("%c%d", 'a'+i%3, i) }), " ")
	hundredDown := strings.Join(lo.Times(100, func(i int) string { return fmt.Sprint("x", i, ":broken") }), " ")
	for _, tc := range []struct {
		name                          string
		rules                         rules
		before, after                 string
		policiesBefore, policiesAfter []*policy.Policy
	}{
		{name: "a node goes down", rules: limit("1", ""), before: "x1:broken x2", after: "x1:broken x2:broken"},
		{name: "a node joins, and raises a percentage", rules: limit("1%", ""), before: hundredDown, after: hundredDown + " x"},
		{name: "the fleet's limit gives way to those of the zones", rules: limit("4", "1"), before: "a:broken b:broken c:broken x:broken", after: "a:broken b:broken c:broken x"},
		{name: "a limit gives way to an interval", rules: limit("1", ""), before: "x:cordoned", after: "x", policiesBefore: paced(30 * time.Hour), policiesAfter: paced(0)},
		{name: "an interval passes over a window", rules: limit("1", ""), policiesBefore: paced(30*time.Hour, nightly), policiesAfter: paced(0, nightly)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			requests := requestsFor(waiting)
			tc.rules.policies = tc.policiesBefore
			for _, c := range judgeAll(requests, fleetOf(waiting+" "+tc.before), tc.rules) {
				c.request.Status.Conditions = []metav1.Condition{{Type: "Admitted", Reason: c.reason, Message: c.message}}
			}
			tc.rules.policies = tc.policiesAfter
			if outdated := lo.CountBy(judgeAll(requests, fleetOf(waiting+" "+tc.after), tc.rules), checkedRequest.isOutdated); outdated == 0 || outdated >= 10 {
				t.Errorf("%d requests are outdated, want 1 to 9", outdated)
			}
		})
	}
}

func TestOneNodeThatChangesOutdatesFewRequestsOfManyZones(t *testing.T) {
	waiting := strings.Join(lo.Times(100, func(i int) string { return fmt.Sprint("waiting-", i) }), " ")
	down := strings.Join(lo.Times(100, func(i int) string { return fmt.Sprint("down-", i, ":broken") }), " ")
	requests, r := requestsFor(waiting), rules{budget: Budget{Limit: new(intstr.FromInt(101)), PerLabel: map[string]intstr.IntOrString{"zone": intstr.FromInt(1)}}}
	for _, c := range judgeAll(requests, fleetOf(waiting+" "+down), r) {
		c.request.Status.Conditions = []metav1.Condition{{Type: "Admitted", Reason: c.reason, Message: c.message}}
	}
	expect.Equal(t, "outdated requests", lo.CountBy(judgeAll(requests, fleetOf(waiting+" "+down+" x:broken"), r), checkedRequest.isOutdated), maxExplained)
}

func TestEachCauseIsExplainedByItsFirstRequest(t *testing.T) {
	requests := requestsFor("a1 a2 a3 a4 x1 b1 b2 a5:dry")
	nodes := fleetOf("a:broken b:broken a1 a2 a3 a4 a5 b1 b2 x1")
	r := rules{budget: Budget{Limit: new(intstr.FromInt(9)), PerLabel: map[string]intstr.IntOrString{"zone": intstr.FromInt(1)}}}
	expect.Equal(t, "reasons", lo.Map(requests, func(request *v1alpha1.NodeMaintenance, _ int) string {
		return lo.CoalesceOrEmpty(judge(request, requests, nodes, r).reason, "ok")
	}), strings.Fields("LabelLimit LabelLimit LabelLimit Queued ok LabelLimit Queued LabelLimit"))
}
