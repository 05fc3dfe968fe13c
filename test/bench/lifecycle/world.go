package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/awslabs/operatorpkg/object"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/karpenter/pkg/apis"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/test/bench/shape"
	"github.com/slipway-sh/slipway/test/framework/controlplane"
)

// creators is how many claims are being created at a time.
const creators = 32

// world is all that surrounds a subject: an API server, whoever creates claims, the kubelets and their daemons.
type world struct {
	*controlplane.ControlPlane
	workload
	kube client.WithWatch
	pool *v1.NodePool
	// ctx ends with the first failure, which is its cause.
	ctx  context.Context
	fail context.CancelCauseFunc

	machines sync.Map
	faults   faults
}

// A machine is one claim's way up.
type machine struct {
	name string
	// Each of these three causes the stage below it.
	created, joined, lifted           moment
	launched, registered, initialized moment
	// booted and cleared come when the API server has answered joined and lifted.
	booted, cleared moment
	launch, daemon  sync.Once
}

// await reports whether the moment came before the world ended.
func (w *world) await(m *moment) bool {
	select {
	case <-m.done():
		return true
	case <-w.ctx.Done():
		return false
	}
}

func (w *world) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-w.ctx.Done():
	}
}

func (w *world) check(err error) {
	if err != nil {
		w.fail(err)
	}
}

func (w *world) start(dir string) (err error) {
	if w.ControlPlane, err = controlplane.Start(w.ctx, controlplane.Options{Dir: dir}); err != nil {
		return err
	}
	definitions := []*apiextensionsv1.CustomResourceDefinition{
		object.Unmarshal[apiextensionsv1.CustomResourceDefinition](apis.NodePoolCRD), object.Unmarshal[apiextensionsv1.CustomResourceDefinition](apis.NodeClaimCRD),
	}
	if _, err := envtest.InstallCRDs(w.Config, envtest.CRDInstallOptions{CRDs: definitions, MaxTime: time.Minute}); err != nil {
		return err
	}
	if w.kube, err = client.NewWithWatch(w.Config, client.Options{}); err != nil {
		return err
	}
	w.pool = shape.Pool()
	if err := w.kube.Create(w.ctx, w.pool); err != nil {
		return err
	}
	return w.observe()
}

func (w *world) machine(name string) *machine {
	stored, _ := w.machines.LoadOrStore(name, &machine{name: name})
	m, _ := stored.(*machine)
	return m
}

func (w *world) startupTaints() []corev1.Taint {
	if w.clear {
		return nil
	}
	return []corev1.Taint{shape.StartupTaint()}
}

func (w *world) create(name string) *machine {
	m := w.machine(name)
	m.created.mark()
	w.check(w.kube.Create(w.ctx, shape.Claim(name, w.pool, w.startupTaints())))
	return m
}

// boot is the kubelet of a launched claim.
func (w *world) boot(name string) {
	m, first := w.machine(name), false
	if m.launch.Do(func() { first = true }); !first {
		w.faults.duplicates.Add(1)
		return
	}
	if w.stageGap > 0 && w.await(&m.launched) {
		w.pause(w.stageGap)
	}
	m.joined.mark()
	w.check(w.kube.Create(w.ctx, shape.Node(name, append(w.startupTaints(), v1.UnregisteredNoExecuteTaint)...)))
	m.booted.mark()
}

// runDaemon lifts the startup taint, again if it comes back. Like a pod, it starts only once the Node is registered.
func (w *world) runDaemon(m *machine, node *corev1.Node) {
	m.daemon.Do(func() {
		if w.stageGap > 0 && w.await(&m.registered) {
			w.pause(w.stageGap)
		}
	})
	m.lifted.mark()
	at := slices.IndexFunc(node.Spec.Taints, taint.Like(shape.StartupTaint()))
	err := w.kube.Patch(w.ctx, node.DeepCopy(), client.RawPatch(types.JSONPatchType, fmt.Appendf(nil,
		`[{"op": "test", "path": "/spec/taints/%[1]d/key", "value": %[2]q}, {"op": "remove", "path": "/spec/taints/%[1]d"}]`, at, shape.StartupTaint().Key)))
	// A list that has changed fails the test, and brings an event of its own.
	if err == nil {
		m.cleared.mark()
	} else if !apierrors.IsInvalid(err) {
		w.fail(err)
	}
}
