package components

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Promtool returns the one on the PATH, or else Debian's.
func Promtool(ctx context.Context, progress io.Writer) (string, error) {
	path, err := exec.LookPath("promtool")
	if err == nil {
		return path, nil
	}
	if root, err := Checkout(); err == nil {
		if found, _ := filepath.Glob(filepath.Join(root, ".tools/apt/packages/*/usr/bin/promtool")); len(found) > 0 {
			return found[0], nil
		}
	}
	// It has a package of its own from Debian 13.
	for _, name := range []string{"promtool", "prometheus"} {
		root, failure := Unpack(ctx, progress, name)
		if err = errors.Join(err, failure); failure == nil {
			return filepath.Join(root, "usr/bin/promtool"), nil
		}
	}
	return "", fmt.Errorf("put promtool on the PATH: %w", err)
}

// Unpack fetches one of the system's apt packages, without its dependencies, and
// returns the folder in .tools that has its files. Unlike installing, that needs
// no root, starts no service and replaces nothing of the host's.
func Unpack(ctx context.Context, progress io.Writer, name string) (string, error) {
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	apt := filepath.Join(root, ".tools", "apt")
	lists, unpacked := filepath.Join(apt, "lists"), filepath.Join(apt, "packages", name)
	if err := errors.Join(os.MkdirAll(filepath.Join(lists, "partial"), 0o755), os.MkdirAll(filepath.Dir(unpacked), 0o755)); err != nil {
		return "", err
	}
	lock, err := Lock(apt)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(unpacked); err == nil {
		return unpacked, nil
	}

	fmt.Fprintf(progress, "Fetching the package %s\n", name)
	scratch, err := os.MkdirTemp(apt, ".download")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	const script = `apt-get -qq -o Dir::State::lists="$1" -o Dir::Cache="$PWD" update &&
		apt-get -qq -o Dir::State::lists="$1" -o Dir::Cache="$PWD" download "$2" && dpkg-deb --extract ./*.deb files`
	fetch := exec.CommandContext(ctx, "sh", "-c", script, "sh", lists, name)
	fetch.Dir = scratch
	if output, err := fetch.CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetching the package %s with apt: %w\n%s", name, err, output)
	}
	return unpacked, os.Rename(filepath.Join(scratch, "files"), unpacked)
}
