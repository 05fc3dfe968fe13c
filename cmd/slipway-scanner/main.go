// Command slipway-scanner runs AIDE on a node that a FileIntegrity selects.
package main

import (
	"os"

	"github.com/slipway-sh/slipway/cmd/slipway-scanner/app"
)

func main() {
	os.Exit(app.Command().Main(os.Args[1:], os.Stdout, os.Stderr))
}
