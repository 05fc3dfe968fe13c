// Package controlplane runs a real Kubernetes control plane, by default on loopback.
//
// It starts the programs itself because envtest has no controller manager or
// scheduler, and leaves its own programs running when a test dies.
package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/slipway-sh/slipway/test/framework/components"
	"github.com/slipway-sh/slipway/test/framework/process"
)

const (
	startTimeout = 2 * time.Minute
	// portAttempts allows for a free port being taken before its program binds it.
	portAttempts = 3
)

// Options say what to start.
type Options struct {
	// Dir is an existing folder for data, credentials and logs.
	Dir string
	// Workloads adds kube-controller-manager and kube-scheduler.
	Workloads bool
	// Address is where the API server listens. The default is a free port on loopback.
	Address string
	// APIServerArgs come after the usual flags, and so override them.
	APIServerArgs []string
	// Progress is told of components that have to be installed first.
	Progress io.Writer
}

// ControlPlane is a running control plane.
type ControlPlane struct {
	// Config and Kubeconfig hold an administrator's credentials.
	Config     *rest.Config
	Kubeconfig string
	// EtcdURL is for loading more objects than the API server could take in good time.
	EtcdURL string

	dir, bin  string
	processes []*process.Process
}

// Start returns once the API server is ready.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	bin, err := components.Ensure(ctx, options.Progress)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		c := &ControlPlane{dir: options.Dir, bin: bin}
		if err = c.start(ctx, attempt, options); err == nil {
			return c, nil
		}
		c.Stop()
		if attempt == portAttempts || !strings.Contains(err.Error(), "address already in use") {
			return nil, err
		}
	}
}

// Kubectl returns the path of a kubectl that suits the server.
func (c *ControlPlane) Kubectl() string {
	return filepath.Join(c.bin, components.Kubectl)
}

// Check returns an error if any of the programs has ended.
func (c *ControlPlane) Check() (err error) {
	for _, p := range c.processes {
		err = errors.Join(err, p.Check())
	}
	return err
}

// Stop kills the programs. Their data is not meant to be used again.
func (c *ControlPlane) Stop() {
	for _, p := range slices.Backward(c.processes) {
		p.Kill()
	}
}

func (c *ControlPlane) start(ctx context.Context, attempt int, options Options) error {
	addresses, err := process.FreeAddresses(3)
	if err != nil {
		return err
	}
	etcdURL, peerURL, apiAddress := "http://"+addresses[0], "http://"+addresses[1], cmp.Or(options.Address, addresses[2])
	c.EtcdURL = etcdURL
	if err := c.writeCredentials(apiAddress); err != nil {
		return err
	}
	_, err = c.run(components.Etcd,
		"--data-dir="+c.path(fmt.Sprint("etcd-", attempt)), "--unsafe-no-fsync",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
	if err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, etcdURL, apiAddress, options); err != nil || !options.Workloads {
		return err
	}

	common := []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	if _, err := c.run(components.Scheduler, common...); err != nil {
		return err
	}
	_, err = c.run(components.ControllerManager, append(common,
		"--service-account-private-key-file="+c.path(keyFile), "--root-ca-file="+c.path(certFile),
		"--flex-volume-plugin-dir="+c.path("flex"))...)
	return err
}

func (c *ControlPlane) startAPIServer(ctx context.Context, etcdURL, address string, options Options) error {
	host, port, _ := net.SplitHostPort(address)
	args := []string{
		"--etcd-servers=" + etcdURL, "--bind-address=" + host, "--secure-port=" + port,
		// Endpoints may not be loopback, and no pod here would use them.
		"--advertise-address=" + host, "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=192.0.2.0/24",
		"--tls-cert-file=" + c.path(certFile), "--tls-private-key-file=" + c.path(keyFile),
		"--token-auth-file=" + c.path(tokenFile), "--authorization-mode=RBAC",
		"--service-account-key-file=" + c.path(keyFile), "--service-account-signing-key-file=" + c.path(keyFile),
		"--service-account-issuer=https://" + address,
	}
	if !options.Workloads {
		// Each of these leaves work that only the controller manager finishes.
		args = append(args, "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	}
	server, err := c.run(components.APIServer, append(args, options.APIServerArgs...)...)
	if err != nil {
		return err
	}
	probe, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return err
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	return server.Await(ctx, func(ctx context.Context) error {
		// Without etcd the API server would only time out, and say less.
		if ended := c.Check(); ended != nil {
			giveUp(ended)
		}
		return probe.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (c *ControlPlane) run(name string, args ...string) (*process.Process, error) {
	p, err := process.Start(c.path(name+".log"), filepath.Join(c.bin, name), args...)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	c.processes = append(c.processes, p)
	return p, nil
}

func (c *ControlPlane) path(name string) string {
	return filepath.Join(c.dir, name)
}
