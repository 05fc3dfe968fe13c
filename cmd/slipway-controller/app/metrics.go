package app

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// metricsProtection has the flags that keep the metrics from other readers than those that Kubernetes authorizes.
type metricsProtection struct {
	on      bool
	certDir string
}

func (m *metricsProtection) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&m.on, "metrics-secure", false, "Serve /metrics over TLS, and only to those whom Kubernetes allows to get that path.")
	flags.StringVar(&m.certDir, "metrics-cert-dir", "", "With --metrics-secure, a `folder` with tls.crt and tls.key. The default is a self-signed certificate.")
}

func (m *metricsProtection) checkFlags(flags *pflag.FlagSet) error {
	if err := refuseUnless(m.on, "--metrics-secure", flags, "metrics-cert-dir"); err != nil || m.certDir == "" {
		return err
	}
	// The server would silently fall back to a self-signed certificate.
	if _, err := tls.LoadX509KeyPair(filepath.Join(m.certDir, "tls.crt"), filepath.Join(m.certDir, "tls.key")); err != nil {
		return fmt.Errorf("--metrics-cert-dir: %w", err)
	}
	return nil
}

func (m *metricsProtection) apply(options *metricsserver.Options) {
	if m.on {
		options.SecureServing, options.CertDir = true, m.certDir
	}
	options.FilterProvider = func(config *rest.Config, httpClient *http.Client) (metricsserver.Filter, error) {
		return func(log logr.Logger, handler http.Handler) (http.Handler, error) {
			if !m.on {
				return oneAtATime(handler), nil
			}
			authorize, err := filters.WithAuthenticationAndAuthorization(config, httpClient)
			if err != nil {
				return nil, err
			}
			return authorize(log, oneAtATime(handler))
		}, nil
	}
}

// maxScrapeTime keeps a reader that has stalled from blocking the others for good.
const maxScrapeTime = time.Minute

// oneAtATime makes scrapes take turns, because each holds all series in memory.
func oneAtATime(handler http.Handler) http.Handler {
	turn := semaphore.NewWeighted(1)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if turn.Acquire(req.Context(), 1) != nil {
			return
		}
		defer turn.Release(1)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(maxScrapeTime))
		handler.ServeHTTP(w, req)
	})
}
