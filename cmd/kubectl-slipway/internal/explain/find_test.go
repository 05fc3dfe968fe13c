package explain

import (
	"strconv"
	"testing"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestATargetIsANodeAClaimOrEither(t *testing.T) {
	node, claim := Target{Name: "gpu-7", Node: true}, Target{Name: "gpu-7", Claim: true}
	for _, tc := range []struct {
		name, arg string
		want      Target
	}{
		{"a bare name may be either", "gpu-7", Target{Name: "gpu-7", Node: true, Claim: true}},
		{"a bare name may look like a kind", "node", Target{Name: "node", Node: true, Claim: true}},
		{"node/ names a Node", "node/gpu-7", node},
		{"so does the plural", "nodes/gpu-7", node},
		{"so does the short name", "no/gpu-7", node},
		{"nodeclaim/ names a claim", "nodeclaim/gpu-7", claim},
		{"the kind may have capitals", "NodeClaims/gpu-7", claim},
		{"the kind may have its group, as kubectl get -o name prints it", "nodeclaim.karpenter.sh/gpu-7", claim},
		{"so may the plural", "nodeclaims.karpenter.sh/gpu-7", claim},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := ParseTarget(tc.arg)
			expect.NoError(t, err)
			expect.Equal(t, "target", got, tc.want)
		})
	}
}

func TestAMalformedTargetIsRefusedWithTheRightForms(t *testing.T) {
	for _, tc := range []struct{ name, arg string }{
		{"an empty argument is refused", ""},
		{"a kind needs a name", "node/"},
		{"a slash needs a kind", "/gpu-7"},
		{"a name has no slash", "node/gpu/7"},
		{"an unrelated kind is refused", "secret/gpu-7"},
		{"a claim of another group is refused", "nodeclaim.example.com/gpu-7"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := ParseTarget(tc.arg)
			expect.ErrorHas(t, err, strconv.Quote(tc.arg))
			expect.ErrorHas(t, err, "node/NAME")
		})
	}
}
