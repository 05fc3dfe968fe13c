package snippets

import (
	"os"
	"testing"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/pkg/agent"
	"github.com/slipway-sh/slipway/pkg/integrity"
	"github.com/slipway-sh/slipway/pkg/maintenance"
	"github.com/slipway-sh/slipway/pkg/nodeset"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// What each feature then does is tested in its own package.
func TestEachFeatureIsSetUpOnAPlainManager(t *testing.T) {
	t.Setenv("NODE_NAME", "node")
	for name, setUp := range map[string]func(manager.Manager) error{
		"agent": func(mgr manager.Manager) error {
			remover := &agent.TaintRemover{
				Client:     mgr.GetClient(),
				NodeName:   os.Getenv("NODE_NAME"),
				SocketPath: "/run/my-cni/cni.sock",
				TaintKey:   "my-cni.example.com/not-ready", // optional
			}
			err := remover.SetupWithManager(mgr)
			return err
		},
		"maintenance": func(mgr manager.Manager) error {
			err := (&maintenance.NodeMaintenanceReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr)
			return err
		},
		"nodeset": func(mgr manager.Manager) error {
			err := nodeset.NewReconciler(mgr.GetClient(), nodeset.NewClientMap()).SetupWithManager(mgr)
			return err
		},
		"integrity": func(mgr manager.Manager) error {
			err := integrity.AddNodeController(mgr, integrity.NewMetrics())
			return err
		},
		"integrity without metrics": func(mgr manager.Manager) error {
			err := (&integrity.NodeReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			mgr := testenv.NewManager(t, env.Config)
			expect.NoError(t, setUp(mgr))
			testenv.StartManager(t, mgr)
			expect.Equal(t, "the cache has synced", mgr.GetCache().WaitForCacheSync(t.Context()), true)
		})
	}
}

func TestAddOrRemoveTaint(t *testing.T) {
	clientset, node := kubernetes.NewForConfigOrDie(env.Config), testenv.Node("")
	env.Create(t, node)
	err := maintenance.AddOrRemoveTaint(clientset, node, true) // false removes the taints
	expect.NoError(t, err)
	expect.Equal(t, "taints", len(testenv.Current(t, &env, node).Spec.Taints), 2)
}
