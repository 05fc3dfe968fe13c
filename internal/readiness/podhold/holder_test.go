package podhold

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

// A node has a State from its boot "first", in which the gate cni holds the pod web for a minute.
type node struct {
	Dir
	state  State
	uptime time.Duration
}

func newNode(t *testing.T) *node {
	n := &node{Dir: Dir(t.TempDir()), state: State{Boot: "first", Gates: []Gate{
		{UID: "1", Name: "cni", Owner: "the network team", Timeout: time.Minute, Pods: []string{"web"}, ReleasedInBoot: "first"},
	}}}
	expect.NoError(t, n.WriteState(n.state))
	return n
}

func (n *node) startPlugin(boot string) *Holder {
	return NewHolder(n.Dir, boot, func() time.Duration { return n.uptime })
}

func TestOnlyAListedPodIsHeldAndOnlyAfterAReboot(t *testing.T) {
	n := newNode(t)
	expect.NoError(t, n.startPlugin("first").Admit("web"))
	plugin := n.startPlugin("second")
	expect.ErrorHas(t, plugin.Admit("web"), "until readiness gate cni opens, for at most 1m0s (its owner is the network team)")
	expect.NoError(t, plugin.Admit("unknown"))

	n.state.Gates[0].ReleasedInBoot = "second"
	expect.NoError(t, n.WriteState(n.state))
	expect.NoError(t, plugin.Admit("web"))
	expect.Equal(t, "the cause of an early release", n.ReadRecord().Released("1", "second"), "")
}

func TestTheTimeoutCountsFromTheFirstRefusalAndOutlastsTheRuntime(t *testing.T) {
	n := newNode(t)
	plugin := n.startPlugin("second")
	n.uptime += time.Hour
	expect.ErrorHas(t, plugin.Admit("web"), "cni")
	n.uptime += time.Minute - 1
	expect.ErrorHas(t, n.startPlugin("second").Admit("web"), "cni")
	n.uptime++
	expect.NoError(t, n.startPlugin("second").Admit("web"))
	expect.Equal(t, "the cause in this boot", n.ReadRecord().Released("1", "second"), TimedOut)
	expect.Equal(t, "the cause in the next", n.ReadRecord().Released("1", "third"), "")
}

func TestEachGateHasItsOwnTimeoutAndAllRunTogether(t *testing.T) {
	n := newNode(t)
	n.state.Gates = append(n.state.Gates, Gate{UID: "2", Name: "gpu", Timeout: 2 * time.Minute, Pods: []string{"web"}})
	expect.NoError(t, n.WriteState(n.state))
	plugin := n.startPlugin("second")
	expect.ErrorHas(t, plugin.Admit("web"), "network team), and until readiness gate gpu")
	n.uptime += time.Minute
	expect.ErrorHas(t, plugin.Admit("web"), "this pod until readiness gate gpu")
	n.uptime += time.Minute
	expect.NoError(t, plugin.Admit("web"))
}

func TestTheTimeoutWorksWithoutARecord(t *testing.T) {
	n := newNode(t)
	expect.NoError(t, os.Mkdir(n.recordFile(), 0o700))
	plugin := n.startPlugin("second")
	expect.ErrorHas(t, plugin.Admit("web"), "cni")
	n.uptime += time.Minute
	expect.NoError(t, plugin.Admit("web"))
}

func TestAStateThatCannotBeUsedHoldsNothingForTheRestOfTheBoot(t *testing.T) {
	const forYears = `{"version": 1, "gates": [{"pods": ["web"], "timeoutNanoseconds": 900000000000000000}]}`
	for name, content := range map[string]string{
		"missing": "", "empty": "", "zeroed": "\x00\x00\x00", "cut short": forYears[:30], "without a version": "{}", "of a later version": `{"version": 2}`,
		"with a timeout of years": forYears, "without a timeout": `{"version": 1, "gates": [{"pods": ["web"]}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			expect.NoError(t, os.WriteFile(n.StateFile(), []byte(content), 0o600))
			if name == "missing" {
				expect.NoError(t, os.RemoveAll(string(n.Dir)))
			}
			expect.NoError(t, n.startPlugin("second").Admit("web"))
			expect.Equal(t, "the cause", n.ReadRecord().Released("1", "second"), lo.Ternary(name == "missing", StateMissing, StateDamaged))

			expect.NoError(t, n.WriteState(n.state))
			expect.NoError(t, n.startPlugin("second").Admit("web"))
			expect.ErrorHas(t, n.startPlugin("third").Admit("web"), "cni")
		})
	}
}

func TestANodeWithoutAnAgentWaitsForTheTimeoutOnlyOnce(t *testing.T) {
	n := newNode(t)
	expect.ErrorHas(t, n.startPlugin("crashed at once").Admit("web"), "cni")
	plugin := n.startPlugin("second")
	expect.ErrorHas(t, plugin.Admit("web"), "cni")
	n.uptime += time.Minute
	expect.NoError(t, plugin.Admit("web"))

	for _, boot := range []string{"third", "fourth"} {
		expect.NoError(t, n.startPlugin(boot).Admit("web"))
		expect.Equal(t, "the cause", n.ReadRecord().Released("1", boot), StateOutdated)
	}
	n.state.Boot = "fourth"
	expect.NoError(t, n.WriteState(n.state))
	expect.ErrorHas(t, n.startPlugin("fifth").Admit("web"), "cni")
}

func TestTheFirstVersionOfTheStateKeepsItsMeaning(t *testing.T) {
	n := newNode(t)
	expect.NoError(t, os.WriteFile(n.StateFile(), []byte(`{"version":1,"boot":"first","gates":[{"uid":"1","name":"cni",`+
		`"owner":"the network team","timeoutNanoseconds":60000000000,"pods":["web"],"releasedInBoot":"first","releasedEarly":"TimedOut"}]}`), 0o600))
	n.state.Version, n.state.Gates[0].ReleasedEarly = 1, TimedOut
	expect.Equal(t, "the state", lo.Must(n.ReadState()), n.state)
}

func TestInstallLeavesOnlyTheWholePluginAndUninstallOnlyOthers(t *testing.T) {
	n, plugins, program := newNode(t), t.TempDir(), filepath.Join(t.TempDir(), "slipway-hold")
	target, other := filepath.Join(plugins, PluginName), filepath.Join(plugins, "10-other")
	files := func() []string { return lo.Must(filepath.Glob(plugins + "/*")) }
	expect.NoError(t, os.WriteFile(other, nil, 0o700))
	for _, release := range []string{"old", "new"} {
		expect.NoError(t, os.WriteFile(program, []byte(release), 0o600))
		expect.NoError(t, Install(program, plugins, n.Dir))
		expect.Equal(t, "the plugin", string(lo.Must(os.ReadFile(target))), release)
		expect.Equal(t, "the files", files(), []string{target, other})
	}
	before := lo.Must(os.Stat(target))
	expect.Equal(t, "its mode", before.Mode(), 0o700)
	expect.NoError(t, Install(program, plugins, n.Dir))
	expect.Equal(t, "an unchanged plugin stays the same file", os.SameFile(before, lo.Must(os.Stat(target))), true)

	expect.NoError(t, Uninstall(plugins, n.Dir))
	expect.Equal(t, "the files", files(), []string{other})
	expect.Equal(t, "files in the shared directory", len(lo.Must(os.ReadDir(string(n.Dir)))), 0)
}

// BenchmarkAdmit has five gates that each hold 250 pods.
func BenchmarkAdmit(b *testing.B) {
	dir := Dir(b.TempDir())
	pods := lo.Times(250, func(i int) string { return "5d3c0a52-7a39-4f0e-9c53-0d6f1b2a4" + strconv.Itoa(100+i) })
	lo.Must0(dir.WriteState(State{Gates: lo.Times(5, func(i int) Gate { return Gate{UID: strconv.Itoa(i), Timeout: time.Hour, Pods: pods} })}))
	plugin := NewHolder(dir, "second", func() time.Duration { return 0 })
	for b.Loop() {
		if plugin.Admit(pods[249]) == nil {
			b.Fatal("the pod was not held")
		}
	}
}
