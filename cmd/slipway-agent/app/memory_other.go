//go:build !linux

package app

import "context"

func keepSmall(context.Context) {}
