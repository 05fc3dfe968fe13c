// Command slipway-agent runs on every node, and lifts a startup taint once a
// local daemon is serving.
package main

import (
	"os"

	"github.com/slipway-sh/slipway/cmd/slipway-agent/app"
)

func main() {
	os.Exit(app.Command().Main(os.Args[1:], os.Stdout, os.Stderr))
}
