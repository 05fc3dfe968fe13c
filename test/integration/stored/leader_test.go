package stored

import (
	"testing"
	"time"

	"github.com/slipway-sh/slipway/internal/leader"
	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestTheLeadersSettingsAreReadFromItsLease(t *testing.T) {
	settings, found := leader.Read(readFixture(t, firstRelease+"leader.yaml").find(t, "Lease/"+leader.LeaseName).GetLabels())
	expect.Equal(t, "found", found, true)
	expect.Equal(t, "settings", settings, leader.Settings{
		Lifecycle: true, Watchdog: true, StrictResources: true,
		Limits:             deadline.Limits{Launch: 7 * time.Minute, Registration: 90 * time.Minute, Initialization: 45 * time.Minute, Rejoin: 5 * time.Minute},
		NodeLeaseNamespace: "medik8s-leases", NodeLeasePrefix: "node-",
	})
}
