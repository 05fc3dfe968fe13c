//go:build e2e

package hold

import (
	"os"
	"testing"

	"github.com/slipway-sh/slipway/test/e2e"
)

func TestMain(m *testing.M) {
	os.Exit(e2e.Main(m))
}
