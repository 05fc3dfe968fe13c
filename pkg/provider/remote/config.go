package remote

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"k8s.io/utils/clock"

	"github.com/slipway-sh/slipway/internal/text"
)

const maxCredentialBytes = 4 << 20

// Config says how to reach the service. Only URL is required.
type Config struct {
	// URL is the base URL of the service, including any path prefix before /v1. It must use https, unless the host is
	// a loopback address or AllowPlainHTTP is set.
	URL string
	// AllowPlainHTTP allows an http URL for any host. The token is then sent unencrypted.
	AllowPlainHTTP bool
	// CAFile is the path of a PEM bundle of CA certificates to trust instead of the system's. It is read once, by New.
	CAFile string
	// TokenFile is the path of a file that holds a bearer token. It is read for each request, so the token can be
	// rotated.
	TokenFile string
	// Timeout limits each request, from connecting to the last byte of the response. The default is 30 seconds.
	Timeout time.Duration
	// MaxReplyBytes limits the size of each response body, after decompression. The default is 8 MiB.
	MaxReplyBytes int64
	// Clock is used to expire the cached instance types, and to time Retry-After. It defaults to the real clock.
	Clock clock.PassiveClock
}

func (c Config) baseURL() (*url.URL, error) {
	base, err := url.Parse(c.URL)
	switch {
	// The first two errors do not quote the URL, because it may contain a password.
	case err != nil || (base.Scheme != "https" && base.Scheme != "http") || base.Hostname() == "":
		return nil, errors.New("the service's URL must look like https://host:port or https://host:port/prefix")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, errors.New("the service's URL may have no user, query or fragment; put credentials in a token file")
	case base.Scheme == "http" && c.CAFile != "":
		return nil, fmt.Errorf("the service's URL %s is plain HTTP, so CA file %s would not be used", base, c.CAFile)
	case base.Scheme == "http" && !c.AllowPlainHTTP && !isLoopback(base.Hostname()):
		return nil, fmt.Errorf("the service's URL %s is plain HTTP to another host; use https, or allow plain HTTP", base)
	}
	return base, nil
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func (c Config) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile == "" {
		return config, nil
	}
	bundle, err := readText(c.CAFile)
	if err != nil {
		return nil, fmt.Errorf("reading the CA file: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM([]byte(bundle)) {
		return nil, fmt.Errorf("CA file %s holds no PEM certificate", c.CAFile)
	}
	return config, nil
}

func readToken(path string) (string, error) {
	token, err := readText(path)
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the token file: %w", err)
	case token == "":
		return "", fmt.Errorf("token file %s is empty", path)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", fmt.Errorf("token file %s must hold the token alone: one word of printable ASCII", path)
	}
	return token, nil
}

// readText reads a text file, and trims surrounding white space. It accepts a byte order mark, including that of
// UTF-16, because some editors and shells write one.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxCredentialBytes+1))
	if err == nil && len(content) > maxCredentialBytes {
		err = fmt.Errorf("%s is larger than %d bytes", path, maxCredentialBytes)
	}
	return strings.TrimSpace(string(text.Decode(content))), err
}
