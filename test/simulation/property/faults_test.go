package property

import (
	"errors"
	"time"

	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/internal/faultinject"
)

var errInjected = errors.New("injected")

// A fate is what becomes of one write or provider call.
type fate string

const (
	succeeds    fate = "succeeds"
	fails       fate = "fails"
	replyLost   fate = "its reply is lost"
	crashBefore fate = "crash before it"
	crashAfter  fate = "crash after it"
	noCapacity  fate = "no capacity"
)

// intercept stands between the controller and the world.
func (p *process) intercept(c faultinject.Call) error {
	if p.dead {
		return errInjected
	}
	p.checkFresh(c)
	p.checkStepsPassed(c)
	outcome := p.drawFate(c)

	p.meanwhile("before "+c.Name, c)
	var err error
	if outcome == succeeds || outcome == replyLost || outcome == crashAfter {
		err = c.Do()
		p.observe(true)
		p.meanwhile("after "+c.Name, c)
	}

	p.dead = outcome == crashBefore || outcome == crashAfter
	switch {
	case outcome == noCapacity:
		p.working.doomed = true
		return cloudprovider.NewInsufficientCapacityError(errInjected)
	case outcome != succeeds:
		return errInjected
	case err == nil && c.Object != nil:
		p.heard[hearing{p.running, c.Object.GetUID()}] = c.Object.GetResourceVersion()
	}
	return err
}

func (p *process) drawFate(c faultinject.Call) fate {
	switch {
	case p.calm:
		return succeeds
	case c.Name == faultinject.Create:
		// There are few of these, and they matter most.
		return draw(p.t, c.Name, []option[fate]{{succeeds, 10}, {fails, 2}, {replyLost, 4}, {crashBefore, 1}, {crashAfter, 4}, {noCapacity, 1}}...)
	default:
		return draw(p.t, c.Name, []option[fate]{{succeeds, 22}, {fails, 3}, {replyLost, 2}, {crashBefore, 1}, {crashAfter, 2}}...)
	}
}

// meanwhile lets the world move on while a request or its reply is under way.
func (p *process) meanwhile(label string, c faultinject.Call) {
	if p.calm {
		return
	}
	// A Finalization that was built apart does not wait for Create to return.
	if p.composition == builtApart && c.Name == faultinject.Create && drawEvenly(p.t, label+", the claim is deleted", false, false, true) {
		p.deleteClaim(p.working)
		p.clock.Step(20 * time.Second)
		p.catchUp()
		p.reconcileWith(len(p.controllers) - 1)
		return
	}
	// It is providers that are slow.
	slow := 1
	if c.Object == nil {
		slow = 8
	}
	switch draw(p.t, label, []option[string]{{"nothing", 26}, {"time passes", slow}, {"others act", 3}, {"the cache catches up", 2}}...) {
	case "time passes":
		p.clock.Step(drawEvenly(p.t, "time", 10*time.Second, 40*time.Second))
	case "others act":
		p.interfere(p.working)
	case "the cache catches up":
		p.catchUp()
	}
}
