package app

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/slipway-sh/slipway/internal/readiness/podhold"
)

const (
	installFlag = "install-hold-plugin"
	// confirmations is how often in a row the API server must say that the plugin is not wanted.
	confirmations = 3
)

// An installer keeps slipway-hold in the runtime's plugin directory, for as long as its DaemonSet asks for that.
type installer struct {
	program, pluginDir string
	stateDir           podhold.Dir
	nodeName           string
	// daemonSet is empty if the plugin is never to be removed.
	daemonSet client.ObjectKey
	// interval is the time between two confirmations.
	interval time.Duration
	cluster  client.Reader
	log      *slog.Logger
}

func (i *installer) SetupWithManager(mgr manager.Manager) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	i.program = filepath.Join(filepath.Dir(self), "slipway-hold")
	// Discovery would be refused too after an uninstall, with an error that hides the cause.
	i.cluster, err = client.New(mgr.GetConfig(), client.Options{Mapper: installerKinds()})
	return cmp.Or(err, mgr.Add(i))
}

func installerKinds() meta.RESTMapper {
	kinds := meta.NewDefaultRESTMapper(nil)
	kinds.Add(appsv1.SchemeGroupVersion.WithKind("DaemonSet"), meta.RESTScopeNamespace)
	kinds.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	return kinds
}

// Start ends the process after a failure, so that the pod shows the cause and gets new mounts.
func (i *installer) Start(ctx context.Context) error {
	for isFirst, checks := true, time.Tick(10*time.Second); ; isFirst = false {
		if isFirst || !podhold.IsInstalled(i.pluginDir) || !i.stateDir.HasPlugin() {
			if err := podhold.Install(i.program, i.pluginDir, i.stateDir); err != nil {
				return fmt.Errorf("installing the hold plugin: %w", err)
			}
		}
		select {
		case <-checks:
		case <-ctx.Done():
			return i.uninstallIfUnwanted(context.WithoutCancel(ctx))
		}
	}
}

// uninstallIfUnwanted runs as the process stops. It also stops before a reboot and for an upgrade, and the plugin must then stay.
func (i *installer) uninstallIfUnwanted(ctx context.Context) error {
	if i.daemonSet.Name == "" {
		return nil
	}
	var answers int
	var wanted bool
	if err := wait.PollUntilContextTimeout(ctx, i.interval, 10*time.Second, true, func(ctx context.Context) (done bool, err error) {
		wanted, err = i.isWanted(ctx)
		answers++
		return wanted || answers == confirmations, err
	}); err != nil {
		i.log.Warn("leaving the hold plugin on the node, since the DaemonSet cannot be read", "error", err)
	} else if !wanted {
		i.log.Info("removing the hold plugin")
		return podhold.Uninstall(i.pluginDir, i.stateDir)
	}
	return nil
}

// isWanted reports whether the DaemonSet still asks for the plugin, in the same directory, on this node.
func (i *installer) isWanted(ctx context.Context) (bool, error) {
	var daemonSet appsv1.DaemonSet
	var node corev1.Node
	switch err := i.cluster.Get(ctx, i.daemonSet, &daemonSet); {
	// Helm removes the account and its role without waiting for the pods.
	case apierrors.IsNotFound(err) || apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err):
		return false, nil
	case err != nil:
		return false, err
	}
	template := &corev1.Pod{Spec: daemonSet.Spec.Template.Spec}
	if !daemonSet.DeletionTimestamp.IsZero() || !slices.ContainsFunc(template.Spec.Containers, func(c corev1.Container) bool {
		return slices.Contains(c.Args, "--"+installFlag+"="+i.pluginDir)
	}) {
		return false, nil
	}
	if err := i.cluster.Get(ctx, client.ObjectKey{Name: i.nodeName}, &node); err != nil {
		return false, err
	}
	return nodeaffinity.GetRequiredNodeAffinity(template).Match(&node)
}
