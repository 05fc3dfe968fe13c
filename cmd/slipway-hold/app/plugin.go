package app

import (
	"context"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/containerd/nri/pkg/api"

	"github.com/slipway-sh/slipway/internal/readiness/podhold"
)

// plugin answers the runtime's requests.
type plugin struct {
	pluginDir string
	// holder is nil if no pod can be held.
	holder *podhold.Holder
}

// Configure chooses which request to refuse.
func (*plugin) Configure(_ context.Context, _, runtime, version string) (api.EventMask, error) {
	var events api.EventMask
	if cleansUpRefusedSandbox(runtime, version) {
		events.Set(api.Event_RUN_POD_SANDBOX)
	} else {
		events.Set(api.Event_CREATE_CONTAINER)
	}
	return events, nil
}

// cleansUpRefusedSandbox reports whether the runtime is known to clean up a sandbox that a plugin refuses. Other versions of
// containerd 2 leak a shim and a sandbox record for each refusal, and those records can keep containerd from restarting.
func cleansUpRefusedSandbox(runtime, version string) bool {
	// Distributions add suffixes such as "~ds1" and "-k3s1".
	if end := strings.IndexAny(version, "~+-"); end >= 0 {
		version = version[:end]
	}
	release, err := semver.ParseTolerant(version)
	return err == nil && runtime == "containerd" && semver.MustParseRange(">=1.7.0 <2.0.0 || >=2.2.6 <2.3.0 || >=2.3.3")(release)
}

func (p *plugin) RunPodSandbox(_ context.Context, pod *api.PodSandbox) error {
	return p.admit(pod)
}

func (p *plugin) CreateContainer(_ context.Context, pod *api.PodSandbox, _ *api.Container) (*api.ContainerAdjustment, []*api.ContainerUpdate, error) {
	return nil, nil, p.admit(pod)
}

func (p *plugin) admit(pod *api.PodSandbox) error {
	// Once it is uninstalled, the Holder would leave a Record of the missing State behind.
	if p.holder == nil || !podhold.IsInstalled(p.pluginDir) {
		return nil
	}
	return p.holder.Admit(pod.GetUid())
}
