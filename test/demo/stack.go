package main

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/controlplane"
	"github.com/slipway-sh/slipway/test/framework/process"
)

// stack is everything that the demo runs.
type stack struct {
	dir, bin string

	plane      *controlplane.ControlPlane
	kube       client.Client
	fleet      *fleet.Fleet
	service    *httptest.Server
	controller *process.Process
	// machineFailed holds the first failure of a simulated machine.
	machineFailed chan error
}

func (s *stack) start(ctx context.Context, screen *screen) (err error) {
	screen.say("Starting etcd, kube-apiserver, kube-controller-manager, kube-scheduler")
	if s.plane, err = controlplane.Start(ctx, controlplane.Options{Dir: s.dir, Workloads: true, Progress: os.Stderr}); err != nil {
		return err
	}
	if s.kube, err = client.New(s.plane.Config, client.Options{}); err != nil {
		return err
	}
	screen.say("Starting the simulated fleet and slipway-controller")
	if err := s.startFleet(); err != nil {
		return err
	}
	return s.startController(ctx)
}

func (s *stack) startFleet() error {
	cluster, err := kubernetes.NewForConfig(s.plane.Config)
	if err != nil {
		return err
	}
	s.machineFailed = make(chan error, 1)
	machines := fleet.Simulator{
		Cluster: cluster, Agent: filepath.Join(s.bin, "slipway-agent"), Kubeconfig: s.plane.Kubeconfig, Dir: s.dir,
		BootTime: time.Second, CNITime: 2 * time.Second,
		Failed: func(err error) {
			select {
			case s.machineFailed <- err:
			default:
			}
		},
	}
	token := rand.Text()
	s.fleet = fleet.New(fleet.Options{Boot: machines.Boot, Token: token})
	s.service = httptest.NewTLSServer(s.fleet)
	return errors.Join(
		os.WriteFile(s.path("fleet.token"), []byte(token), 0o600),
		os.WriteFile(s.path("fleet.crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.service.Certificate().Raw}), 0o600),
	)
}

func (s *stack) startController(ctx context.Context) (err error) {
	s.controller, err = process.Start(s.path("slipway-controller.log"), filepath.Join(s.bin, "slipway-controller"),
		"--kubeconfig="+s.plane.Kubeconfig, "--install-crds", "--metrics-bind-address=0", "--health-probe-bind-address=0",
		"--provider=remote", "--remote-url="+s.service.URL,
		"--remote-ca-file="+s.path("fleet.crt"), "--remote-token-file="+s.path("fleet.token"))
	if err != nil {
		return fmt.Errorf("%w; make build builds it", err)
	}
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	// The controller takes its lease once the CRDs are served.
	return s.controller.Await(ctx, func(ctx context.Context) error {
		return s.kube.Get(ctx, client.ObjectKey{Namespace: "default", Name: "slipway-controller"}, &coordinationv1.Lease{})
	})
}

// check returns an error if any part has died.
func (s *stack) check() error {
	select {
	case err := <-s.machineFailed:
		return err
	default:
		return errors.Join(s.plane.Check(), s.controller.Check())
	}
}

// stop ends whatever was started, in reverse order.
func (s *stack) stop() (err error) {
	if s.controller != nil && s.controller.Check() == nil {
		if err = s.controller.Stop(); err != nil {
			err = fmt.Errorf("stopping slipway-controller: %w", err)
		}
	}
	if s.service != nil {
		s.service.Close()
		s.fleet.Close()
	}
	if s.plane != nil {
		s.plane.Stop()
	}
	return err
}

func (s *stack) kubectl(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, s.plane.Kubectl(), "--kubeconfig="+s.plane.Kubeconfig, "--cache-dir="+s.path("kubectl-cache"))
	cmd.Args = append(cmd.Args, args...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return nil
}

func (s *stack) path(name string) string {
	return filepath.Join(s.dir, name)
}
