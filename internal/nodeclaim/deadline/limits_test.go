package deadline_test

import (
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

const (
	launch         = "slipway.sh/launch-timeout"
	registration   = "slipway.sh/registration-timeout"
	initialization = "slipway.sh/initialization-timeout"
	rejoin         = "slipway.sh/rejoin-timeout"
)

type annotations = map[string]string

func minutes(toLaunch, toRegister, toInitialize, toRejoin time.Duration) deadline.Limits {
	return deadline.Limits{
		Launch: toLaunch * time.Minute, Registration: toRegister * time.Minute, Initialization: toInitialize * time.Minute, Rejoin: toRejoin * time.Minute,
	}
}

func TestTheDefaultsAndAnnotationKeys(t *testing.T) {
	defaults := deadline.Limits{Launch: deadline.DefaultLaunch, Registration: deadline.DefaultRegistration, Rejoin: deadline.DefaultRejoin}
	expect.Equal(t, "defaults", defaults, minutes(5, 15, 0, 5))
	expect.Equal(t, "time until a node is stuck", deadline.StuckAfter, 10*time.Minute)
	expect.Equal(t, "keys", deadline.Keys(), []string{launch, registration, initialization, rejoin})
}

func TestAnnotationsOverrideLimits(t *testing.T) {
	before := minutes(5, 15, 30, 6)
	for _, tc := range []struct {
		name      string
		set       annotations
		want      deadline.Limits
		malformed []string
	}{
		{"no annotation changes nothing", nil, before, nil},
		{"other annotations change nothing", annotations{"example.com/launch-timeout": "1m"}, before, nil},
		{"each annotation sets its own limit", annotations{launch: "1m", registration: "2m", initialization: "3m", rejoin: "4m"}, minutes(1, 2, 3, 4), nil},
		{"a duration may have several units", annotations{registration: "1h30m"}, minutes(5, 90, 30, 6), nil},
		{"space around a value is ignored", annotations{launch: " 20m\n"}, minutes(20, 15, 30, 6), nil},
		{"Never turns off initialization and rejoin", annotations{initialization: "Never", rejoin: "Never"}, minutes(5, 15, 0, 0), nil},
		{"Never may be in lower case", annotations{rejoin: "never"}, minutes(5, 15, 30, 0), nil},
		{"Never is malformed for launch and registration", annotations{launch: "Never", registration: "Never"}, before, []string{launch, registration}},
		{"zero is malformed, and turns nothing off", annotations{launch: "0s", initialization: "0"}, before, []string{launch, initialization}},
		{"a negative duration is malformed", annotations{rejoin: "-5m"}, before, []string{rejoin}},
		{"a number with no unit is malformed", annotations{launch: "20"}, before, []string{launch}},
		{"days are malformed", annotations{launch: "1d"}, before, []string{launch}},
		{"an empty value is malformed", annotations{initialization: ""}, before, []string{initialization}},
		{"a duration that overflows is malformed", annotations{launch: "9999999999h"}, before, []string{launch}},
		{"a malformed value does not stop the others", annotations{launch: "soon", rejoin: "1m"}, minutes(5, 15, 30, 1), []string{launch}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			limits := before
			malformed := limits.Override(tc.set)
			expect.Equal(t, "limits", limits, tc.want)
			expect.Equal(t, "malformed keys", lo.Map(malformed, func(m deadline.Malformed, _ int) string { return m.Key }), tc.malformed)
		})
	}
}

func TestAMalformedAnnotationIsNamedWithTheWayOut(t *testing.T) {
	for _, tc := range []struct {
		name, key, value, shown string
		offersNever             bool
	}{
		{"a required limit asks for a duration", launch, "soon", `"soon"`, false},
		{"an optional limit also offers Never", rejoin, "soon", `"soon"`, true},
		{"a line break is escaped", launch, "a\nb", `"a\nb"`, false},
		{"a long value is cut", launch, strings.Repeat("x", 5000), `"` + strings.Repeat("x", 300) + `..."`, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			malformed := new(deadline.Limits).Override(annotations{tc.key: tc.value})
			expect.Equal(t, "malformed annotations", len(malformed), 1)
			expect.Contains(t, malformed[0].String(), tc.key, tc.shown, "a positive duration such as 20m")
			expect.Equal(t, "offers Never", strings.Contains(malformed[0].String(), "Never"), tc.offersNever)
		})
	}
}
