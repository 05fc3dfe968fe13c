package watches

import (
	"sync/atomic"
	"time"
)

// timePerObject lets a controller read 2,500 objects a second.
const timePerObject = 400 * time.Microsecond

// A Pace spaces out the reconciles of a controller that reads all objects of a kind each time. Events grow with the cluster, and so
// does the cost of each reconcile, so with a fixed delay the work would grow with the square. The zero value is ready to use.
type Pace struct {
	objects atomic.Int64
}

// Observe records how many objects the last reconcile has read.
func (p *Pace) Observe(objects int) {
	p.objects.Store(int64(objects))
}

// Delay returns the time until the next reconcile, which is no less than minimum.
func (p *Pace) Delay(minimum time.Duration) time.Duration {
	return max(minimum, time.Duration(p.objects.Load())*timePerObject)
}
