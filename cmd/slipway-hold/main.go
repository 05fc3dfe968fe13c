// Command slipway-hold is the NRI plugin behind a ReadinessGate's spec.holdPods. The agent installs it, and the container
// runtime starts it.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/slipway-sh/slipway/cmd/slipway-hold/app"
)

func main() {
	if err := app.Run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "slipway-hold:", err)
		os.Exit(1)
	}
}
