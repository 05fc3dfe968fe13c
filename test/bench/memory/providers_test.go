//go:build bench

package memory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/components"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

type provider struct {
	name    string
	install func(*testing.T, *testenv.Env) installation
}

// An installation is what a provider has in one cluster.
type installation struct {
	flags        []string
	instanceType string
	createPool   func() *v1.NodePool
	// boot makes the claim's Node join.
	boot func(*v1.NodeClaim)
	// machineCopier returns what gives a renamed copy of the claim its machine.
	machineCopier func(*v1.NodeClaim) machineCopier
}

// A machineCopier may add to the values that go into etcd.
type machineCopier func(rename *strings.Replacer, values map[string]string)

func applyPool(t *testing.T, env *testenv.Env, example, name string) *v1.NodePool {
	env.Run(t, "apply", "--filename=../../../examples/"+example)
	return &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func join(t *testing.T, env *testenv.Env, claim *v1.NodeClaim) {
	launched := testenv.AwaitReason(t, env, claim, "Launched", "Launched")
	node := testenv.Node(launched.Status.ProviderID, v1.UnregisteredNoExecuteTaint)
	node.Status.Capacity, node.Status.Allocatable = launched.Status.Capacity, launched.Status.Allocatable
	expect.NoError(t, env.Client.Create(t.Context(), node))
}

func kwok() provider {
	return provider{"kwok", func(t *testing.T, env *testenv.Env) installation {
		return installation{
			flags: []string{"--provider=kwok"}, instanceType: "c-4x-amd64-linux",
			createPool: func() *v1.NodePool { return applyPool(t, env, "kwok.yaml", "simulated") },
			// A Node is all that kwok has of a machine, and it makes that itself.
			boot:          func(*v1.NodeClaim) {},
			machineCopier: func(*v1.NodeClaim) machineCopier { return func(*strings.Replacer, map[string]string) {} },
		}
	}}
}

func remote() provider {
	return provider{"remote", func(t *testing.T, env *testenv.Env) installation {
		machines := fleet.New(fleet.Options{PageSize: 500})
		service := httptest.NewServer(machines)
		t.Cleanup(service.Close)
		return installation{
			flags: []string{"--provider=remote", "--remote-url=" + service.URL}, instanceType: "medium",
			createPool: func() *v1.NodePool { return applyPool(t, env, "nodepool.yaml", "default") },
			boot:       func(claim *v1.NodeClaim) { join(t, env, claim) },
			machineCopier: func(*v1.NodeClaim) machineCopier {
				model := string(lo.Must(json.Marshal(machines.Instances()[0])))
				return func(rename *strings.Replacer, _ map[string]string) {
					var copied remoteapi.Instance
					expect.NoError(t, json.Unmarshal([]byte(rename.Replace(model)), &copied))
					machines.Add(copied)
				}
			},
		}
	}}
}

func clusterAPI() provider {
	return provider{"clusterapi", func(t *testing.T, env *testenv.Env) installation {
		source, err := components.ClusterAPI(t.Context())
		expect.NoError(t, cmp.Or(err, capi.Install(env, source)))
		there := capi.Namespace{Env: env, Name: corev1.NamespaceDefault}
		return installation{
			flags: []string{"--provider=clusterapi", "--clusterapi-namespace=" + there.Name}, instanceType: "medium",
			createPool: func() *v1.NodePool { return createClusterAPIPool(t, there) },
			boot: func(claim *v1.NodeClaim) {
				testenv.Eventually(t, func() error {
					return env.Client.Get(t.Context(), client.ObjectKey{Namespace: there.Name, Name: claim.Name}, there.Object("Machine", ""))
				})
				there.Patch(t, "Machine", claim.Name, runningMachine(claim.Name))
				join(t, env, claim)
			},
			machineCopier: func(claim *v1.NodeClaim) machineCopier {
				machine := there.Get(t, "Machine", claim.Name)
				model := env.Stored(machine)
				return func(rename *strings.Replacer, values map[string]string) {
					values["/registry/cluster.x-k8s.io/machines/"+there.Name+"/"+rename.Replace(claim.Name)] = strings.ReplaceAll(
						rename.Replace(model), string(machine.GetUID()), string(uuid.NewUUID()))
				}
			},
		}
	}}
}

func createClusterAPIPool(t *testing.T, there capi.Namespace) *v1.NodePool {
	there.Add(t, "Cluster", "prod", `{"spec": {"paused": false}}`)
	there.Add(t, "KubeadmConfigTemplate", "workers", `{"spec": {"template": {"spec": {"preKubeadmCommands": ["true"]}}}}`)
	there.Add(t, "FleetMachineTemplate", "medium", `{"spec": {"template": {"spec": {"disks": 1}}}, "status": {"capacity": {"cpu": "4", "memory": "8Gi"}}}`)
	template := func(kind, name string) v1alpha1.TemplateReference {
		return v1alpha1.TemplateReference{APIVersion: capi.Kind(kind).GroupVersion().String(), Kind: kind, Name: name}
	}
	class := &v1alpha1.ClusterAPINodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}, Spec: v1alpha1.ClusterAPINodeClassSpec{
		ClusterName: "prod", Version: "1.34.3", BootstrapTemplate: template("KubeadmConfigTemplate", "workers"),
		InstanceTypes: []v1alpha1.ClusterAPIInstanceType{{Name: "medium", InfrastructureTemplate: template("FleetMachineTemplate", "medium")}},
	}}
	pool := testenv.Pool()
	pool.Spec.Template.Spec.NodeClassRef = &v1.NodeClassReference{Group: v1alpha1.Group, Kind: "ClusterAPINodeClass", Name: class.Name}
	expect.NoError(t, cmp.Or(there.Client.Create(t.Context(), class), there.Client.Create(t.Context(), pool)))
	return pool
}

// runningMachine returns a patch with what Cluster API reports of a Machine in service.
func runningMachine(name string) string {
	conditions := lo.Map([]string{
		"Available", "Ready", "UpToDate", "BootstrapConfigReady", "InfrastructureReady", "NodeHealthy", "NodeReady", "HealthCheckSucceeded",
	}, func(conditionType string, _ int) metav1.Condition {
		return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: conditionType, ObservedGeneration: 1, LastTransitionTime: metav1.Now()}
	})
	return fmt.Sprintf(`{"spec": {"providerID": "fleet://%s"}, "status": {"phase": "Running", "conditions": %s}}`, name, lo.Must(json.Marshal(conditions)))
}
