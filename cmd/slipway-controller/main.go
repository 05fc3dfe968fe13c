// Command slipway-controller runs Karpenter's scheduler and other controllers
// with Slipway's NodeClaim lifecycle.
package main

import (
	"os"

	// The image has no certificate authorities of its own.
	_ "golang.org/x/crypto/x509roots/fallback"

	"github.com/slipway-sh/slipway/cmd/slipway-controller/app"
)

func main() {
	os.Exit(app.Command().Main(os.Args[1:], os.Stdout, os.Stderr))
}
