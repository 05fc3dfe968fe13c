//go:build e2e

package e2e

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/internal/kube/taint"
	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// GuestImage has a program that waits to be stopped. Every machine has it.
const GuestImage = "localhost/guest:test"

// BootIDFile has a machine's boot ID, for its pods.
const BootIDFile = "/run/machine/boot_id"

// NRIPlugins is the plugin directory of a machine with NRI. The default one would be the host's.
const NRIPlugins = "/var/lib/nri/plugins"

// rebootExitCode is that of a machine that has been told to reboot.
const rebootExitCode = 99

//go:embed machine.sh
var bootScript string

// booted numbers the machines. A suite's clusters share its bridge and its control groups.
var booted atomic.Int32 //nolint:gochecknoglobals // It is the sandbox's, which is the whole process.

// Machine is a running kubelet and containerd.
type Machine struct {
	Name   string
	dir    string
	number int32
	init   atomic.Pointer[os.Process]
	boots  atomic.Int32
	// restart has a value during a power cut.
	restart chan powerCut
	// off is closed when it has stopped for good.
	off chan struct{}
}

type powerCut struct {
	whileOff func()
	started  chan error
}

// Boot starts a machine that can run the controller, and returns once its Node is Ready and has
// lost the not-ready taints. Pods start under the NoExecute one, which can outlast Ready by seconds.
func (c *Cluster) Boot(t *testing.T, name string, taints ...corev1.Taint) *Machine {
	t.Helper()
	return c.bootUntilReady(t, machineSpec{Machine: fleet.Machine{Name: name, Taints: taints}})
}

// BootWithNRI is like Boot, with a containerd that starts the plugins in NRIPlugins.
func (c *Cluster) BootWithNRI(t *testing.T, name string) *Machine {
	t.Helper()
	return c.bootUntilReady(t, machineSpec{Machine: fleet.Machine{Name: name}, nriPlugins: NRIPlugins})
}

func (c *Cluster) bootUntilReady(t *testing.T, spec machineSpec) *Machine {
	t.Helper()
	spec.images = []string{"slipway-controller", "slipway-scanner"}
	m, name := c.boot(t, spec), spec.Name
	testenv.Eventually(t, func() error {
		if !m.Running() {
			t.Fatalf("machine %s stopped:\n%s", name, m.log())
		}
		node, err := c.Clientset.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
		if err == nil && !lo.ContainsBy(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			return fmt.Errorf("node %s is not Ready", name)
		}
		if err == nil && taint.Has(node, taint.WithKey(corev1.TaintNodeNotReady)) {
			return fmt.Errorf("node %s has the taints %v", name, node.Spec.Taints)
		}
		return err
	})
	return m
}

// BootWithoutCNI starts a machine whose Node never turns Ready, and does not wait for it.
func (c *Cluster) BootWithoutCNI(t *testing.T, name string, taints ...corev1.Taint) *Machine {
	t.Helper()
	return c.boot(t, machineSpec{Machine: fleet.Machine{Name: name, Taints: taints}, noCNI: true})
}

type machineSpec struct {
	fleet.Machine
	// images are those that it has besides the agent's and the guest's.
	images     []string
	noCNI      bool
	nriPlugins string
}

func (c *Cluster) boot(t *testing.T, spec machineSpec) *Machine {
	t.Helper()
	m, err := c.powerOn(t.Context(), spec)
	expect.NoError(t, err)
	t.Cleanup(func() { <-m.off })
	return m
}

// powerOn starts a machine that runs until ctx ends.
func (c *Cluster) powerOn(ctx context.Context, spec machineSpec) (*Machine, error) {
	m := &Machine{Name: spec.Name, number: booted.Add(1), restart: make(chan powerCut, 1), off: make(chan struct{})}
	m.dir = filepath.Join(c.dir, fmt.Sprint("machine-", m.number))
	if err := errors.Join(os.Mkdir(m.dir, 0o755), c.authority.writeKubeconfig(filepath.Join(m.dir, "kubeconfig"), c.Config, spec.Name)); err != nil {
		return nil, err
	}
	running, err := c.startInit(ctx, m, spec)
	if err != nil {
		return nil, err
	}
	c.machines.Store(spec.Name, m)
	go func() {
		defer close(m.off)
		for err := error(nil); err == nil; {
			_ = running.Wait()
			select {
			case cut := <-m.restart:
				cut.whileOff()
				running, err = c.startInit(ctx, m, spec)
				cut.started <- err
			default:
				if running.ProcessState.ExitCode() != rebootExitCode {
					return
				}
				// The link may have gone with the machine already.
				_ = m.unplug()
				running, err = c.startInit(ctx, m, spec)
			}
		}
	}()
	return m, nil
}

// Reboot cuts the power and restores it. The machine keeps its address and /var/lib, and gets a new boot ID.
func (m *Machine) Reboot(t *testing.T) {
	t.Helper()
	m.cutPower(t, func() {})
}

// RebootWithFile is like Reboot, and replaces a file below /var/lib while the machine is off.
func (m *Machine) RebootWithFile(t *testing.T, file, content string) {
	t.Helper()
	var err error
	m.cutPower(t, func() {
		err = os.WriteFile(filepath.Join(m.dir, strings.TrimPrefix(file, "/var")), []byte(content), 0o600)
	})
	expect.NoError(t, err)
}

func (m *Machine) cutPower(t *testing.T, whileOff func()) {
	t.Helper()
	expect.NoError(t, m.unplug())
	cut := powerCut{whileOff, make(chan error)}
	m.restart <- cut
	expect.NoError(t, m.init.Load().Kill())
	expect.NoError(t, <-cut.started)
}

// unplug deletes the machine's link. The kernel would do so too late for the next boot.
func (m *Machine) unplug() error {
	return exec.Command("ip", "link", "delete", fmt.Sprint("machine", m.number)).Run()
}

// Boots returns how often the machine has started.
func (m *Machine) Boots() int32 {
	return m.boots.Load()
}

// startInit begins one boot.
func (c *Cluster) startInit(ctx context.Context, m *Machine, spec machineSpec) (*exec.Cmd, error) {
	address, pods := fmt.Sprint("10.99.0.", 10+m.number), fmt.Sprintf("10.244.%d.0/24", m.number)
	output, err := os.Create(filepath.Join(m.dir, "console.log"))
	if err != nil {
		return nil, err
	}
	defer output.Close()

	// It waits for a line until it has its link and its groups, and only then takes those for its root.
	boot := exec.CommandContext(ctx, "sh", "-c", `read -r _ && exec unshare --cgroup bash -c "$@"`, "sh", bootScript, "machine.sh", "--provider-id="+spec.ProviderID)
	if len(spec.Taints) > 0 {
		boot.Args = append(boot.Args, "--register-with-taints="+strings.Join(lo.Map(spec.Taints, func(t corev1.Taint, _ int) string { return t.ToString() }), ","))
	}
	archives := lo.Map(append(spec.images, "slipway-agent", "guest"), func(name string, _ int) string { return dist(name + ".oci.tar") })
	archives = append(archives, c.Archives...)
	boot.Env = append(os.Environ(), "NAME="+spec.Name, "ADDRESS="+address, "POD_SUBNET="+pods, "SERVICE_IP="+serviceIP, "GATEWAY_IP="+gatewayIP,
		"CLIENT_CA="+c.authority.certFile, "SANDBOX_IMAGE="+GuestImage, "IMAGES="+strings.Join(archives, ":"), fmt.Sprint("NO_CNI=", spec.noCNI),
		fmt.Sprint("REBOOT_EXIT_CODE=", rebootExitCode), "NRI_PLUGINS="+spec.nriPlugins)
	boot.Dir, boot.Stdout, boot.Stderr = m.dir, output, output
	boot.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces}
	proceed, err := boot.StdinPipe()
	if err == nil {
		err = boot.Start()
	}
	if err != nil {
		return nil, err
	}
	defer proceed.Close()
	m.init.Store(boot.Process)
	m.boots.Add(1)

	if err := errors.Join(confine(boot.Process.Pid, fmt.Sprint("boot-", boot.Process.Pid)), connect(m.number, boot.Process.Pid, address, pods)); err != nil {
		return nil, fmt.Errorf("setting up machine %s: %w", spec.Name, err)
	}
	_, err = fmt.Fprintln(proceed)
	return boot, err
}

// connect plugs the machine into the bridge. The link goes when the machine does.
func connect(number int32, pid int, address, pods string) error {
	ip := exec.Command("ip", "-batch", "-")
	ip.Stdin = strings.NewReader(fmt.Sprintf(`link add machine%[1]d type veth peer name eth0 netns %[2]d
		link set machine%[1]d master machines up
		route replace %[4]s via %[3]s src %[5]s`, number, pid, address, pods, serviceIP))
	if output, err := ip.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// Running reports whether the machine is on.
func (m *Machine) Running() bool {
	select {
	case <-m.off:
		return false
	default:
		return true
	}
}

// Path returns the name by which the test can open a file of the machine's.
func (m *Machine) Path(file string) string {
	return filepath.Join(fmt.Sprintf("/proc/%d/root", m.init.Load().Pid), file)
}

// Processes counts the machine's processes whose command line has the text.
func (m *Machine) Processes(text string) int {
	files, _ := filepath.Glob(m.Path("/proc/[0-9]*/cmdline"))
	return lo.CountBy(files, func(file string) bool {
		command, _ := os.ReadFile(file)
		return strings.Contains(string(command), text)
	})
}

// Serve listens on a Unix socket in the machine's file system, as a daemon there would.
func (m *Machine) Serve(t *testing.T, socket string) {
	t.Helper()
	socket = m.Path(socket)
	expect.NoError(t, os.MkdirAll(filepath.Dir(socket), 0o755))
	stop, err := fleet.ServeSocket(socket)
	expect.NoError(t, err)
	t.Cleanup(stop)
}

// log returns the end of what the boot script and the kubelet wrote.
func (m *Machine) log() string {
	content, _ := os.ReadFile(filepath.Join(m.dir, "console.log"))
	return string(content[max(0, len(content)-3000):])
}
