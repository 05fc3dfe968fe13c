package machines

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

var seed = flag.Uint64("seed", 1, "the seed of the wrong answers and of what happens to the fleet")

const (
	// episode is how long each wrong answer is given. It is long enough for a sweep, and for a retry of a launch.
	episode = 2500 * time.Millisecond
	// maxOrphans stays under the limit on terminating orphans, which would make the test wait for minutes.
	maxOrphans = 2
)

type action int

const (
	restart action = iota
	lose
	kill
	remove
)

// A schedule changes the fleet at random while the service gives wrong answers.
type schedule struct {
	*rig
	random *rand.Rand
	// core are NodeClaims that must outlast everything. Half of their Nodes are not Ready.
	core []*v1.NodeClaim
	// pods should each run in the end. mayEnd has the names of the NodeClaims whose machine nothing needs.
	pods    []*corev1.Pod
	mayEnd  []string
	orphans int
	// actions are those to come. Each kind has its turn before any comes again.
	actions []action
}

// wrongAnswers has every kind. With one exception, the service is wrong about a machine in only one operation at a time.
func (s *schedule) wrongAnswers() map[string]map[string]fault {
	victim, other := s.core[0], s.core[1+s.random.IntN(len(s.core)-1)]
	inList := func(change func(*remoteapi.Instance)) map[string]fault {
		return map[string]fault{listInstances: editedFor(victim.Name, change)}
	}
	inCreate := func(change func(*remoteapi.Instance)) map[string]fault {
		return map[string]fault{createInstance: edited(change)}
	}
	busy := tooManyRequests("2")
	return map[string]map[string]fault{
		"create fails":                  {createInstance: failure()},
		"replies are lost":              {createInstance: lostReply, deleteInstance: lostReply},
		"create is pending":             {createInstance: answer(http.StatusAccepted, `{"code":"Pending"}`)},
		"create gives a wrong zone":     inCreate(func(i *remoteapi.Instance) { i.Placement.Zone = "RACK-1" }),
		"create gives a wrong type":     inCreate(func(i *remoteapi.Instance) { i.Placement.InstanceType = "huge" }),
		"create gives a used ID":        inCreate(func(i *remoteapi.Instance) { i.ProviderID = other.Status.ProviderID }),
		"the list is empty":             {listInstances: noItems()},
		"the list lacks one":            inList(omit),
		"the list says terminating":     inList(func(i *remoteapi.Instance) { i.State = remoteapi.StateTerminating }),
		"the list names no claim":       inList(func(i *remoteapi.Instance) { i.ClaimUID, i.ClaimName = "unknown", "unknown" }),
		"the list names another claim":  inList(func(i *remoteapi.Instance) { i.ClaimUID, i.ClaimName = other.UID, other.Name }),
		"the list has no end":           {listInstances: endless},
		"delete says gone":              {deleteInstance: notFound()},
		"get says gone":                 {getInstance: notFound()},
		"the service forgets all":       {listInstances: noItems(), getInstance: notFound(), deleteInstance: notFound()},
		"the service asks for a pause":  {createInstance: busy, listInstances: busy, getInstance: busy, deleteInstance: busy},
		"there are no instance types":   {listTypes: noItems()},
		"one class's types have no end": {listTypes + " b": endless},
	}
}

// act adds a pod, and may take a machine out of use in one of three ways, or restart the controller.
func (s *schedule) act() string {
	s.pods = append(s.pods, s.pod([]string{"a", "b"}[s.random.IntN(2)]))
	if len(s.actions) == 0 {
		s.actions = []action{restart, lose, kill, remove, remove}
		s.random.Shuffle(len(s.actions), func(i, j int) { s.actions[i], s.actions[j] = s.actions[j], s.actions[i] })
	}
	choice := s.actions[0]
	if choice == restart {
		s.actions = s.actions[1:]
		s.restart()
		return "the controller restarts"
	}
	pod, found := lo.Find(s.pods, func(p *corev1.Pod) bool {
		return testenv.Current(s.t, s.Env, p).Status.Phase == corev1.PodRunning && lo.EveryBy(s.claimsOf(p), func(c *v1.NodeClaim) bool {
			return c.StatusConditions().IsTrue(v1.ConditionTypeInitialized)
		})
	})
	if !found {
		return "no machine is in use yet"
	}
	s.actions = s.actions[1:]
	claim := s.backdate(s.claimOf(pod))
	s.pods, s.mayEnd = lo.Without(s.pods, pod), append(s.mayEnd, claim.Name)
	s.ForceDelete(s.t, pod)
	switch {
	case choice == lose && s.orphans < maxOrphans:
		s.orphans++
		s.lose(claim)
		s.ForceDelete(s.t, nodeOf(claim))
		s.restart()
		return claim.Name + " is lost"
	case choice == kill && !slices.ContainsFunc(s.claims(), s.isDead):
		s.setNotReady(claim)
		s.fleet.Kill(claim.Status.ProviderID)
		return "the machine of " + claim.Name + " dies"
	}
	expect.NoError(s.t, s.Client.Delete(s.t.Context(), claim))
	return claim.Name + " is deleted"
}

// isDead tells the NodeClaims that wait to be collected. Many of those at once would rightly be kept.
func (s *schedule) isDead(claim *v1.NodeClaim) bool {
	return claim.DeletionTimestamp == nil && slices.Contains(s.mayEnd, claim.Name)
}

func (s *schedule) checkSafety() {
	s.t.Helper()
	expect.Equal(s.t, "machines that were needed and have ended", lo.Without(s.endedMachines(), s.mayEnd...), nil)
	live := lo.Filter(s.claims(), func(c *v1.NodeClaim, _ int) bool { return c.DeletionTimestamp == nil })
	twice := lo.FindDuplicates(lo.Map(live, func(c *v1.NodeClaim, _ int) string { return c.Labels[podLabel] }))
	expect.Equal(s.t, "pods with a second claim", twice, nil)
	for _, claim := range s.core {
		expect.Equal(s.t, claim.Name+" is deleted", testenv.Current(s.t, s.Env, claim).DeletionTimestamp != nil, false)
	}
}

// The seed fixes what is done and in which order. How that interleaves with the controller differs from run to run.
func TestWrongAnswersEndLeakAndDuplicateNoMachine(t *testing.T) {
	t.Parallel()
	s := &schedule{rig: newRig(t, oftenSwept), random: rand.New(rand.NewPCG(*seed, 0))}
	s.pool("a")
	s.pool("b")
	s.core = s.established("a", 4)
	s.setNotReady(s.core[:2]...)
	// This orphan runs a pod, and so must outlast everything too.
	busy := s.established("b", 1)[0]
	s.lose(busy)
	s.restart()

	kinds := slices.Sorted(maps.Keys(s.wrongAnswers()))
	s.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	for _, kind := range kinds {
		s.service.set(s.wrongAnswers()[kind])
		t.Logf("seed %d: %s, and %s", *seed, kind, s.act())
		<-time.After(episode)
		s.checkSafety()
		// A sweep that has a wrong list must finish before get may be wrong.
		s.service.set(nil)
		if s.wrongAnswers()[kind][listInstances] != nil {
			s.awaitSweeps()
		}
	}

	for _, pod := range s.pods {
		s.awaitRunning(pod)
	}
	s.checkSafety()
	s.mayEnd = append(s.mayEnd, busy.Name)
	s.ForceDelete(t, podOf(busy))
	testenv.Eventually(t, s.mismatch)
	s.checkSafety()
	expect.Equal(t, fmt.Sprint("launches for ", len(kinds), " pods, the core and the orphan"), s.fleet.Launches(), len(kinds)+len(s.core)+1)
	expect.NoError(t, s.controller.Check())
}
