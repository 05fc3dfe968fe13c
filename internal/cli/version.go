package cli

import "runtime/debug"

// version is set by the linker when the binary is built with make.
var version string

// Version returns the version of the running binary, or "devel" if the build recorded none.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
