//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"net"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/test/fakes/fleet"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

// Power returns a function that runs a machine until its context ends.
func (c *Cluster) Power(t *testing.T) func(context.Context, fleet.Machine) {
	return func(ctx context.Context, spec fleet.Machine) {
		m, err := c.powerOn(ctx, machineSpec{Machine: spec})
		if err != nil {
			t.Errorf("booting %s: %v", spec.Name, err)
			return
		}
		if <-m.off; ctx.Err() == nil {
			t.Errorf("machine %s stopped:\n%s", spec.Name, m.log())
		}
	}
}

// ServeFleet starts a remote provider's service that boots a machine for each claim.
// It stores the service's token and authority in a Secret, and returns the chart's values for it.
func (c *Cluster) ServeFleet(t *testing.T) (machines *fleet.Fleet, values []string) {
	t.Helper()
	token := rand.Text()
	machines = fleet.New(fleet.Options{Token: token, Boot: c.Power(t)})
	t.Cleanup(machines.Close)

	chain, key, err := cert.GenerateSelfSignedCertKey(serviceIP, nil, nil)
	expect.NoError(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	expect.NoError(t, err)
	server := httptest.NewUnstartedServer(machines)
	expect.NoError(t, server.Listener.Close())
	server.Listener, err = net.Listen("tcp", serviceIP+":0")
	expect.NoError(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)

	expect.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}})))
	c.Create(t, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "fleet"},
		Data:       map[string][]byte{"token": []byte(token), "ca.crt": chain},
	})
	return machines, []string{"provider=remote", "remote.url=" + server.URL, "remote.tokenSecret.name=fleet", "remote.caSecret.name=fleet"}
}
