package fleet

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"

	"github.com/slipway-sh/slipway/test/framework/process"
)

// Simulator boots machines that have a simulated kubelet, a CNI socket that
// comes up late, and the real slipway-agent.
type Simulator struct {
	Cluster kubernetes.Interface
	// Agent is the path of slipway-agent, which runs with Kubeconfig. Without it a
	// machine has neither agent nor socket.
	Agent      string
	Kubeconfig string
	// Dir gets the sockets and the agents' logs.
	Dir string
	// BootTime is how long after power-on the kubelet starts, and CNITime how
	// long after that the socket serves.
	BootTime, CNITime time.Duration
	// Failed is told why a machine died.
	Failed func(error)
}

// Boot is a function for [Options.Boot].
func (s Simulator) Boot(ctx context.Context, m Machine) {
	if !pause(ctx, s.BootTime) {
		return
	}
	parts, partsCtx := errgroup.WithContext(ctx)
	parts.Go(func() error { return kubelet{cluster: s.Cluster, machine: m}.run(partsCtx) })
	if s.Agent != "" {
		socket := filepath.Join(s.Dir, m.Name+".sock")
		parts.Go(func() error { return s.runCNI(partsCtx, socket) })
		parts.Go(func() error { return s.runAgent(partsCtx, m, socket) })
	}
	if err := parts.Wait(); err != nil && ctx.Err() == nil {
		s.Failed(fmt.Errorf("machine %s: %w", m.Name, err))
	}
}

func (s Simulator) runAgent(ctx context.Context, m Machine, socket string) error {
	agent, err := process.Start(filepath.Join(s.Dir, "agent-"+m.Name+".log"), s.Agent,
		"--kubeconfig="+s.Kubeconfig, "--node-name="+m.Name, "--socket-path="+socket)
	if err != nil {
		return err
	}
	defer agent.Kill()
	select {
	case <-ctx.Done():
		return nil
	case <-agent.Exited():
		return agent.Check()
	}
}

func (s Simulator) runCNI(ctx context.Context, socket string) error {
	if !pause(ctx, s.CNITime) {
		return nil
	}
	stop, err := ServeSocket(socket)
	if err != nil {
		return err
	}
	defer stop()
	<-ctx.Done()
	return nil
}

// ServeSocket accepts connections on a Unix socket, as a daemon that is up does.
// Like one, it first removes the file of its predecessor.
func ServeSocket(path string) (stop func(), err error) {
	_ = os.Remove(path)
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.Close()
		}
	}()
	return func() { _ = listener.Close() }, nil
}

// pause reports whether the whole time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
