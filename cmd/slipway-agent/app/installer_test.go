package app

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/slipway-sh/slipway/internal/readiness/podhold"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

func TestAStoppingInstallerRemovesThePluginOnlyIfItsDaemonSetNoLongerAsksForIt(t *testing.T) {
	cluster, node := testenv.Start(t, testenv.Options{NoCRDs: true}), testenv.Node("")
	cluster.Create(t, node)
	unreachable := rest.CopyConfig(cluster.Config)
	unreachable.Host = "https://" + testenv.FreeAddress(t)
	for _, tc := range []struct {
		name     string
		config   *rest.Config
		edit     func(*appsv1.DaemonSet)
		refusals int
		stays    bool
	}{
		{name: "it stays for a reboot or an upgrade", stays: true},
		{name: "and while the API server does not answer", config: unreachable, stays: true},
		{name: "and after a refusal that passes", refusals: confirmations - 1, stays: true},
		{name: "it goes with the DaemonSet", edit: func(d *appsv1.DaemonSet) { d.Name = "another" }},
		{name: "and with the agent's role", config: cluster.As("without-a-role")},
		{name: "and with the flag", edit: func(d *appsv1.DaemonSet) { d.Spec.Template.Spec.Containers[0].Args = nil }},
		{name: "and from an earlier directory", edit: func(d *appsv1.DaemonSet) { d.Spec.Template.Spec.Containers[0].Args[0] += "/new" }},
		{name: "and from a node that is no longer selected", edit: func(d *appsv1.DaemonSet) { d.Spec.Template.Spec.NodeSelector = map[string]string{"pool": "other"} }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			i := installer{
				program: filepath.Join(t.TempDir(), "slipway-hold"), pluginDir: t.TempDir(), stateDir: podhold.Dir(t.TempDir()), nodeName: node.Name,
				daemonSet: parseKey("default/agent"), interval: time.Millisecond, log: slog.New(slog.DiscardHandler),
			}
			expect.NoError(t, os.WriteFile(i.program, []byte("a program"), 0o600))
			labels := map[string]string{"app": "agent"}
			daemonSet := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "agent"}, Spec: appsv1.DaemonSetSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
					Containers: []corev1.Container{{Name: "agent", Image: "agent", Args: []string{"--install-hold-plugin=" + i.pluginDir}}},
				}},
			}}
			if tc.edit != nil {
				tc.edit(daemonSet)
			}
			cluster.Create(t, daemonSet)
			refusals := tc.refusals
			i.cluster = interceptor.NewClient(lo.Must(client.NewWithWatch(lo.CoalesceOrEmpty(tc.config, cluster.Config), client.Options{Mapper: installerKinds()})), interceptor.Funcs{
				Get: func(ctx context.Context, next client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
					if refusals--; refusals >= 0 {
						return apierrors.NewUnauthorized("try again")
					}
					return next.Get(ctx, key, object)
				},
			})
			stopped, stop := context.WithCancel(t.Context())
			stop()
			expect.NoError(t, i.Start(stopped))
			expect.Equal(t, "the plugin is installed, and noted", []bool{podhold.IsInstalled(i.pluginDir), i.stateDir.HasPlugin()}, []bool{tc.stays, tc.stays})
		})
	}
}
