package property

import (
	"flag"
	"os"
	"testing"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// steps is the length of the part of a schedule that has faults.
const steps = 80

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	// These are defaults: the command line is parsed later. Seed 0 is a random one.
	for name, value := range map[string]string{"checks": "300", "seed": "1", "nofailfile": "true"} {
		lo.Must0(flag.Set("rapid."+name, value))
	}
	os.Exit(m.Run())
}

func TestSimulatedSchedulesBreakNoGuarantee(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		defer w.close()
		for range steps {
			w.step()
		}

		w.calm = true
		w.settle()
		w.checkConverged()

		for _, c := range w.claims {
			w.deleteClaim(c)
		}
		w.settle()
		w.checkEmpty()
	})
}

// An option is one outcome of a draw, with its share of the odds.
type option[T any] struct {
	value  T
	weight int
}

// draw picks by weight, and shrinks towards the first option. It goes bit by bit
// because rapid's own integers favour small values.
func draw[T any](t *rapid.T, label string, options ...option[T]) T {
	const bits = 8
	total := lo.SumBy(options, func(o option[T]) int { return o.weight })
	return rapid.Custom(func(t *rapid.T) T {
		roll := 0
		for range bits {
			roll = roll<<1 + lo.Ternary(rapid.Bool().Draw(t, "bit"), 1, 0)
		}
		at := 0
		for roll = roll * total >> bits; roll >= options[at].weight; at++ {
			roll -= options[at].weight
		}
		return options[at].value
	}).Draw(t, label)
}

// drawEvenly is draw with equal weights.
func drawEvenly[T any](t *rapid.T, label string, values ...T) T {
	return draw(t, label, lo.Map(values, func(v T, _ int) option[T] { return option[T]{v, 1} })...)
}
