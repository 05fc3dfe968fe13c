package app

import (
	"testing"

	"github.com/containerd/nri/pkg/api"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestASandboxIsRefusedOnlyWhereTheRuntimeCleansUpAfterThat(t *testing.T) {
	for refused, runtimes := range map[api.Event][][2]string{
		api.Event_RUN_POD_SANDBOX: {
			{"containerd", "1.7.24~ds1"}, {"containerd", "v1.7.27-k3s1"}, {"containerd", "v2.2.6"}, {"containerd", "2.3.3+unknown"}, {"containerd", "v2.4.0"},
		},
		api.Event_CREATE_CONTAINER: {
			{"containerd", "v2.0.5"}, {"containerd", "2.1.9"}, {"containerd", "v2.2.5"}, {"containerd", "v2.3.2"}, {"containerd", ""}, {"cri-o", "1.34.0"},
		},
	} {
		for _, runtime := range runtimes {
			var want api.EventMask
			got, err := (&plugin{}).Configure(t.Context(), "", runtime[0], runtime[1])
			expect.NoError(t, err)
			expect.Equal(t, "the requests of "+runtime[0]+" "+runtime[1], got, *want.Set(refused))
		}
	}
}

func TestRunningItByHandSaysWhatItIs(t *testing.T) {
	expect.ErrorHas(t, Run(t.Context()), "only a container runtime starts this NRI plugin")
}
