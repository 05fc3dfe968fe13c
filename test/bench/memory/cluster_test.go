//go:build bench

package memory

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

type size struct{ nodes, pods int }

func (s size) String() string { return fmt.Sprint(s.nodes, "x", s.pods) }

// A cluster is full of copies of one node in service, and of one pod.
type cluster struct {
	*testenv.Env
	size
	installation
}

func newCluster(t *testing.T, p provider, s size) *cluster {
	c := &cluster{Env: testenv.Start(t, testenv.Options{}), size: s}
	c.installation = p.install(t, c.Env)
	first := c.startSlipway(t, append(c.flags, "--install-karpenter-crds")...)
	testenv.AwaitLog(t, first, "Starting workers")
	claim, node, pod := c.launchModel(t)
	expect.NoError(t, first.Stop())
	c.multiply(t, testenv.Current(t, c.Env, claim), testenv.Current(t, c.Env, node), pod)
	return c
}

// launchModel has the controller bring one node up, so that its objects are just as real ones.
func (c *cluster) launchModel(t *testing.T) (*v1.NodeClaim, *corev1.Node, *corev1.Pod) {
	pool := testenv.AwaitReason(t, c.Env, c.createPool(), "Ready", "Ready")
	testenv.Edit(t, c.Env, pool, func(p *v1.NodePool) { p.Spec.Disruption.ConsolidateAfter = v1.MustParseNillableDuration("Never") })
	claim := testenv.InPool(testenv.Claim(), pool)
	claim.Spec.NodeClassRef = pool.Spec.Template.Spec.NodeClassRef
	claim.Spec.Requirements = append(slices.Clone(pool.Spec.Template.Spec.Requirements),
		v1.NodeSelectorRequirementWithMinValues{Key: corev1.LabelInstanceTypeStable, Operator: corev1.NodeSelectorOpIn, Values: []string{c.instanceType}})
	expect.NoError(t, c.Client.Create(t.Context(), claim))
	c.boot(claim)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: testenv.AwaitReason(t, c.Env, claim, "Registered", "Registered").Status.NodeName}}
	testenv.EditStatus(t, c.Env, node, inService)
	pod := runningPod(t, c.Env, node.Name)
	testenv.AwaitReason(t, c.Env, claim, "Ready", "Ready")
	return claim, node, pod
}

// multiply puts copies straight into etcd. Through the API server each would take two writes.
func (c *cluster) multiply(t *testing.T, claim *v1.NodeClaim, node *corev1.Node, pod *corev1.Pod) {
	claimText, nodeText, podText, copyMachine := c.Stored(claim), c.Stored(node), c.Stored(pod), c.machineCopier(claim)
	expect.NoError(t, c.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	t.Logf("As JSON, a claim has %d bytes, a Node %d and a pod %d", len(claimText), len(nodeText), len(podText))
	for i := range c.nodes {
		// The first is the model itself.
		suffix := lo.Ternary(i == 0, "", fmt.Sprint("-", i))
		values := map[string]string{}
		if i > 0 {
			rename := strings.NewReplacer(node.Name, node.Name+suffix, claim.Name, claim.Name+suffix, string(node.UID), string(uuid.NewUUID()), string(claim.UID), string(uuid.NewUUID()))
			copied := &corev1.Node{}
			expect.NoError(t, json.Unmarshal([]byte(rename.Replace(nodeText)), copied))
			values["/registry/minions/"+copied.Name] = encode(t, copied)
			values["/registry/karpenter.sh/nodeclaims/"+claim.Name+suffix] = rename.Replace(claimText)
			copyMachine(rename, values)
		}
		for n := range c.pods / c.nodes {
			name := fmt.Sprintf("%s-%d-%d", pod.Name, i, n)
			copied := *pod
			copied.Name, copied.UID, copied.ResourceVersion, copied.Spec.NodeName = name, uuid.NewUUID(), "", node.Name+suffix
			values["/registry/pods/default/"+name] = encode(t, &copied)
		}
		c.Put(t, values)
	}
	testenv.Await(t, "nodes", c.nodes, func() int { return c.Count(t, &corev1.NodeList{}) })
	testenv.Await(t, "pods", c.pods, func() int { return c.Count(t, &corev1.PodList{}) })
}

// encode returns the protobuf that an API server stores for a built-in kind.
func encode(t *testing.T, object runtime.Object) string {
	encoder := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	encoded, err := runtime.Encode(encoder, object)
	expect.NoError(t, err)
	return string(encoded)
}
