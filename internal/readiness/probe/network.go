package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

func hostPort(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// address returns the host:port to probe. It refuses an address that does not belong to this machine, whether the
// address comes from the ReadinessGate or from the Node's status.
func (t *Target) address(p v1alpha1.LocalPort) (string, error) {
	host := p.Host
	if host == "NodeIP" {
		node, err := t.Node()
		if err != nil {
			return "", err
		}
		at := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeInternalIP })
		if at < 0 {
			return "", errors.New("the Node has no InternalIP")
		}
		host = node.Status.Addresses[at].Address
	}
	if ip := net.ParseIP(host); !ip.IsLoopback() && !assigned(ip) {
		return "", fmt.Errorf("%s is not an address of this machine; the agent must be on the host network", host)
	}
	return hostPort(host, p.Port), nil
}

func assigned(ip net.IP) bool {
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(ip)
	})
}

func (t *Target) tcp(ctx context.Context, p v1alpha1.LocalPort) error {
	address, err := t.address(p)
	if err != nil {
		return err
	}
	return connect(ctx, "tcp", address)
}

func (t *Target) http(ctx context.Context, p v1alpha1.HTTPProbe) error {
	address, err := t.address(p.LocalPort)
	if err != nil {
		return err
	}
	target, err := url.ParseRequestURI(p.Path)
	if err != nil {
		return err
	}
	target.Scheme, target.Host, target.User = strings.ToLower(string(p.Scheme)), address, nil
	request := &http.Request{Method: http.MethodGet, URL: target, Header: http.Header{"User-Agent": {"slipway-agent"}}}
	// Calling the transport directly, without an http.Client, follows no redirects. This transport also uses no proxy.
	transport := &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	reply, err := transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return err
	}
	// Do not read the body. Quoting it in the condition would show what a local port serves to
	// anyone who can read Nodes.
	defer reply.Body.Close()
	switch reply.StatusCode / 100 {
	case 2:
		return nil
	case 3:
		return fmt.Errorf("status %d, and redirects are not followed", reply.StatusCode)
	}
	return fmt.Errorf("status %d", reply.StatusCode)
}

func (t *Target) grpc(ctx context.Context, p v1alpha1.GRPCProbe) error {
	address, err := t.address(p.LocalPort)
	if err != nil {
		return err
	}
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	reply, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: p.Service})
	switch code := status.Code(err); {
	case code == codes.Unavailable:
		return errors.New("no gRPC server answers")
	case code == codes.NotFound:
		return fmt.Errorf("the server does not know service %q", p.Service)
	case err != nil:
		return fmt.Errorf("the health check failed with %s", code)
	case reply.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING:
		return fmt.Errorf("status %s", reply.GetStatus())
	}
	return nil
}
