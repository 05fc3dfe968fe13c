//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/slipway-sh/slipway/test/framework/components"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// What the process outside tells the one inside.
const (
	// envHome is the folder in which make has put the images and the chart.
	envHome       = "E2E_HOME"
	envCgroups    = "E2E_CGROUPS"
	envCNI        = "E2E_CNI"
	envSlurm      = "E2E_SLURM"
	envClusterAPI = "E2E_CLUSTERAPI"
	// envContainerd is the folder of the containerd for machines with NRI. It may be set outside, to try another version.
	envContainerd = "E2E_CONTAINERD"
)

const namespaces = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC

// The API server listens on the address of the kubernetes Service, so that pods
// reach it with no kube-proxy. These addresses exist only inside the sandbox.
const (
	serviceIP = "10.96.0.1"
	gatewayIP = "10.99.0.1"
)

const enterSandbox = `
mount --make-rprivate /
mount -t proc proc /proc
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs "$TMPDIR"
if [ -e /etc/resolv.conf ]; then mount --bind /dev/null /etc/resolv.conf; fi
ip link set lo up
# Without an address of its own, a bridge changes it as machines come and go, and cuts the others off.
ip link add machines address 02:00:00:00:00:01 type bridge
ip address add ` + gatewayIP + `/24 dev machines
ip address add ` + serviceIP + `/32 dev machines
ip link set machines up
exec "$@"`

// Main is the body of a suite's TestMain. It runs the test binary again inside the sandbox.
func Main(m *testing.M) int {
	if os.Getenv(envHome) != "" && os.Getpid() == 1 {
		log.SetLogger(logr.Discard())
		klog.SetLogger(logr.Discard())
		return m.Run()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := runSandboxed(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", errors.Join(context.Cause(ctx), err))
		return 1
	}
	return 0
}

func runSandboxed(ctx context.Context) (err error) {
	if os.Geteuid() != 0 {
		return errors.New("these tests need root, to make namespaces and run kubelets")
	}
	env, err := install(ctx)
	if err != nil {
		return err
	}
	groups, remove, err := makeCgroups()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, remove()) }()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	suite := exec.CommandContext(ctx, "sh", append([]string{"-ec", enterSandbox, "sh", self}, os.Args[1:]...)...)
	suite.Env = append([]string{envCgroups + "=" + strings.Join(groups, ":")}, env...)
	suite.Stdout, suite.Stderr = os.Stdout, os.Stderr
	suite.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces, Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return suite.Run()
}

// install fetches the programs that the sandbox needs, and returns its whole environment.
func install(ctx context.Context) ([]string, error) {
	root, err := components.Checkout()
	if err != nil {
		return nil, err
	}
	for _, hidden := range []string{"/var/lib/", "/var/log/", "/run/"} {
		if strings.HasPrefix(root, hidden) {
			return nil, fmt.Errorf("the checkout is below %s, where each machine has files of its own; move it", hidden)
		}
	}
	home := filepath.Join(root, ".tools", "e2e")
	if _, err := os.Stat(filepath.Join(home, "dist")); err != nil {
		return nil, fmt.Errorf("run the suite through \"make e2e\", which builds its images: %w", err)
	}
	scratch := filepath.Join(home, "scratch")
	programs, err := components.Ensure(ctx, os.Stderr, components.Helm, components.Kubelet)
	if err := errors.Join(err, os.MkdirAll(scratch, 0o700), ensureIP(ctx, home)); err != nil {
		return nil, err
	}
	unpacked := map[string]string{}
	for _, name := range []string{"containerd", "runc", "containernetworking-plugins"} {
		if unpacked[name], err = components.Unpack(ctx, os.Stderr, name); err != nil {
			return nil, err
		}
	}
	slurm, err := components.Slurm(ctx, os.Stderr)
	if err != nil {
		return nil, err
	}
	clusterAPI, err := components.ClusterAPI(ctx)
	if err != nil {
		return nil, err
	}
	withNRI, err := components.ContainerdWithNRI(ctx, os.Stderr)
	if err != nil {
		return nil, err
	}
	path := []string{programs, unpacked["containerd"] + "/usr/bin", unpacked["runc"] + "/usr/sbin", "/usr/sbin:/usr/bin:/sbin:/bin"}
	return []string{
		"PATH=" + strings.Join(path, ":"), "HOME=" + scratch, "TMPDIR=" + scratch, "KUBEBUILDER_ASSETS=" + programs,
		envHome + "=" + home, envCNI + "=" + unpacked["containernetworking-plugins"] + "/usr/lib/cni", envSlurm + "=" + slurm,
		envClusterAPI + "=" + clusterAPI, envContainerd + "=" + cmp.Or(os.Getenv(envContainerd), withNRI), "GOGC=" + os.Getenv("GOGC"),
	}, nil
}

// SlurmTree is a root file system with Slurm. Every machine sees it at this path.
func SlurmTree() string {
	return os.Getenv(envSlurm)
}

// ClusterAPI returns Cluster API's core controller, and the folder of its source.
func ClusterAPI() (controller testenv.Binary, source string) {
	return testenv.Binary(filepath.Join(os.Getenv(envHome), "cluster-api")), os.Getenv(envClusterAPI)
}

// ensureIP really installs its package, which unlike the others needs libraries and has no service.
func ensureIP(ctx context.Context, home string) error {
	// Suites start side by side, and a second apt-get would fail on the first one's lock.
	lock, err := components.Lock(filepath.Join(home, "iproute2"))
	if err != nil {
		return err
	}
	defer lock.Close()
	const script = `PATH=$PATH:/usr/sbin:/sbin; command -v ip || { apt-get -qq update && apt-get -qq install --no-install-recommends iproute2; }`
	if output, err := exec.CommandContext(ctx, "sh", "-c", script).CombinedOutput(); err != nil {
		return fmt.Errorf("installing iproute2: %w\n%s", err, output)
	}
	return nil
}
