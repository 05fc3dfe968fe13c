// Package slurm is a client for the few calls of slurmrestd that a drain needs.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/slipway-sh/slipway/internal/kube/fence"
	"github.com/slipway-sh/slipway/internal/text"
)

// DefaultVersion is the REST API version of Slurm 24.11.
const DefaultVersion = "v0.0.42"

const (
	// timeout is longer than the nine seconds that slurmrestd waits for slurmctld, so that the caller gets
	// slurmrestd's error and not a timeout.
	timeout = 20 * time.Second
	// maxReplyBytes has room for tens of thousands of jobs, each of which takes some kilobytes.
	maxReplyBytes = 256 << 20
)

// Client calls one slurmrestd with one token.
type Client struct {
	HTTP                *http.Client
	URL, Version, Token string
}

// NewHTTP returns an HTTP client that trusts the given PEM CA certificates, or the system's if authorities is empty.
// The client does not follow redirects, because a redirect would send the token elsewhere.
func NewHTTP(authorities []byte) (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	if len(authorities) > 0 {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("it has no PEM certificate")
		}
	}
	return &http.Client{
		Transport: fence.Transport(transport, func(req *http.Request) error { return fence.Check(req.Context()) }), Timeout: timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

type reply struct {
	Nodes  *[]Node `json:"nodes"`
	Jobs   *[]Job  `json:"jobs"`
	Errors *[]struct {
		Description string `json:"description"`
		Error       string `json:"error"`
	} `json:"errors"`
}

// Nodes lists all Slurm nodes.
func (c Client) Nodes(ctx context.Context) ([]Node, error) {
	r, err := c.call(ctx, http.MethodGet, "nodes/", nil)
	return listed("nodes", r.Nodes, err)
}

// Jobs lists all jobs that slurmctld remembers, including pending and finished jobs.
func (c Client) Jobs(ctx context.Context) ([]Job, error) {
	r, err := c.call(ctx, http.MethodGet, "jobs/", nil)
	return listed("jobs", r.Jobs, err)
}

// listed returns the list from a reply. A reply without the list is an error: only an empty list means that
// there are no nodes or jobs.
func listed[T Node | Job](what string, list *[]T, err error) ([]T, error) {
	if err == nil && list == nil {
		err = errors.New("the reply has no list of them")
	}
	if err != nil {
		return nil, fmt.Errorf("listing Slurm's %s: %w", what, err)
	}
	return *list, nil
}

type update struct {
	State  []string `json:"state"`
	Reason string   `json:"reason,omitempty"`
}

// Drain stops Slurm from starting new jobs on the node. It overwrites the node's reason.
func (c Client) Drain(ctx context.Context, node, reason string) error {
	return c.update(ctx, "draining", node, update{State: []string{"DRAIN"}, Reason: reason})
}

// Undrain clears the node's DRAIN flag. Unlike Slurm's RESUME, it can be repeated, and a node that is down stays down.
func (c Client) Undrain(ctx context.Context, node string) error {
	return c.update(ctx, "undraining", node, update{State: []string{"UNDRAIN"}})
}

func (c Client) update(ctx context.Context, verb, node string, change update) error {
	body, err := json.Marshal(change)
	if err == nil {
		_, err = c.call(ctx, http.MethodPost, "node/"+url.PathEscape(node), body)
	}
	if err != nil {
		return fmt.Errorf("%s Slurm node %s: %w", verb, node, err)
	}
	return nil
}

func (c Client) call(ctx context.Context, method, path string, body []byte) (r reply, err error) {
	version := cmp.Or(c.Version, DefaultVersion)
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+"/slurm/"+version+"/"+path, bytes.NewReader(body))
	if err != nil {
		return r, err
	}
	request.Header.Set("X-SLURM-USER-TOKEN", c.Token)
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()

	// Errors quote only the body's "errors" field, because the URL is set by a user and could point at any service.
	malformed := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&r)
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusNetworkAuthenticationRequired:
		return r, fmt.Errorf("slurmrestd refuses the token (status %d); it may have expired", code)
	case r.Errors != nil && len(*r.Errors) > 0:
		// Some failures come with status 200.
		first := (*r.Errors)[0]
		return r, fmt.Errorf("slurmrestd says: %s", text.Truncate(text.OneLine(first.Description+": "+first.Error), 256))
	case code == http.StatusNotFound:
		return r, fmt.Errorf("%s does not serve version %s of Slurm's API (status 404)", c.URL, version)
	case code != http.StatusOK:
		return r, fmt.Errorf("%s answers with status %d", c.URL, code)
	case malformed != nil:
		return r, fmt.Errorf("the reply of %s is cut short, over %d MiB, or not in the form of %s", c.URL, maxReplyBytes>>20, version)
	}
	return r, nil
}
