package nodeset

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/internal/nodeset/slurm"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// ClientMap holds each NodeSet's HTTP client for slurmrestd. The reconciler creates the clients from spec.slurm.
type ClientMap struct {
	mu    sync.Mutex
	bySet map[client.ObjectKey]connection
}

type connection struct {
	authorities []byte
	http        *http.Client
}

// NewClientMap returns an empty ClientMap.
func NewClientMap() *ClientMap {
	return &ClientMap{}
}

// clientFor returns the NodeSet's Slurm client. It reads the Secrets on every call, so that a new token takes effect
// immediately.
func (c *ClientMap) clientFor(ctx context.Context, secrets client.Reader, set *v1alpha1.NodeSet) (slurm.Client, error) {
	if c == nil {
		return slurm.Client{}, errors.New("the reconciler was given no ClientMap")
	}
	endpoint := set.Spec.Slurm
	token, err := secretValue(ctx, secrets, set.Namespace, endpoint.TokenSecret, "token")
	if err != nil {
		return slurm.Client{}, err
	}
	var authorities []byte
	if endpoint.CASecret != nil {
		if authorities, err = secretValue(ctx, secrets, set.Namespace, *endpoint.CASecret, "ca.crt"); err != nil {
			return slurm.Client{}, err
		}
	}
	transport, err := c.connect(client.ObjectKeyFromObject(set), authorities)
	if err != nil {
		return slurm.Client{}, fmt.Errorf("spec.slurm.caSecret: %w", err)
	}
	// Accept the output of "scontrol token" as it is, with its prefix.
	jwt := strings.TrimPrefix(string(token), "SLURM_JWT=")
	return slurm.Client{HTTP: transport, URL: endpoint.URL, Version: endpoint.Version, Token: jwt}, nil
}

func (c *ClientMap) connect(set client.ObjectKey, authorities []byte) (*http.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, ok := c.bySet[set]; ok && bytes.Equal(known.authorities, authorities) {
		return known.http, nil
	}
	made, err := slurm.NewHTTP(authorities)
	if err != nil {
		return nil, err
	}
	if c.bySet == nil {
		c.bySet = map[client.ObjectKey]connection{}
	}
	c.bySet[set] = connection{authorities: authorities, http: made}
	return made, nil
}

func (c *ClientMap) forget(set client.ObjectKey) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.bySet, set)
	}
}

func secretValue(ctx context.Context, secrets client.Reader, namespace string, ref v1alpha1.SecretKey, defaultKey string) ([]byte, error) {
	var secret corev1.Secret
	if err := secrets.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &secret); err != nil {
		return nil, fmt.Errorf("reading secret %s: %w", ref.Name, err)
	}
	key := cmp.Or(ref.Key, defaultKey)
	value := bytes.TrimSpace(text.Decode(secret.Data[key]))
	if len(value) == 0 {
		return nil, fmt.Errorf("secret %s has nothing under the key %s", ref.Name, key)
	}
	return value, nil
}
