package cli

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Off is the address that turns an endpoint off.
const Off = "0"

// Endpoints are the addresses that a binary listens on.
type Endpoints struct {
	Metrics, Health string
}

// AddFlags declares a flag for each address, with the current value as its default.
func (e *Endpoints) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&e.Metrics, "metrics-bind-address", e.Metrics, "The `address` that serves /metrics; 0 turns it off.")
	flags.StringVar(&e.Health, "health-probe-bind-address", e.Health, "The `address` that serves /healthz and /readyz; 0 turns them off.")
}

// Check verifies that both addresses are valid and can be listened on at the same time. Without it, a manager would
// notice that the metrics port is in use only after starting, and the cause would be buried in its logs.
func (e *Endpoints) Check() error {
	metrics, metricsErr := tryAddress("--metrics-bind-address", e.Metrics)
	defer metrics()
	health, healthErr := tryAddress("--health-probe-bind-address", e.Health)
	defer health()
	return cmp.Or(metricsErr, healthErr)
}

// Apply sets the addresses on a manager's options.
func (e *Endpoints) Apply(options *manager.Options) {
	options.Metrics.BindAddress = e.Metrics
	options.HealthProbeBindAddress = e.Health
}

// CheckAddress is like [Endpoints.Check], for the address of another flag.
func CheckAddress(flag, address string) error {
	release, err := tryAddress(flag, address)
	release()
	return err
}

func tryAddress(flag, address string) (release func(), err error) {
	release = func() {}
	if address == Off {
		return release, nil
	}
	_, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return release, Usagef("%s is %q; it must be host:port, :port, or 0 for off", flag, address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return release, fmt.Errorf("%s: %w", flag, err)
	}
	return func() { _ = listener.Close() }, nil
}
