// Command install puts the control plane's programs into .tools/components,
// and any others that its arguments name.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/slipway-sh/slipway/test/framework/components"
)

func main() {
	if _, err := components.Ensure(context.Background(), os.Stderr, os.Args[1:]...); err != nil {
		fmt.Fprintln(os.Stderr, "install:", err)
		os.Exit(1)
	}
}
