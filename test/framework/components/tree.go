package components

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

//go:embed tree.sh
var treeScript string

// Slurm returns a root file system with Slurm 24.11, for chroot. It is Debian 13's,
// because the REST API of Debian 12's cannot change a node.
func Slurm(ctx context.Context, progress io.Writer) (string, error) {
	return tree(ctx, progress, "slurm", "slurmctld", "slurmd", "slurmrestd", "slurm-client", "slurm-wlm-jwt-plugin", "dash", "coreutils")
}

// ContainerdWithNRI returns a folder with the programs of Debian 13's containerd 1.7. Debian 12's has no NRI.
func ContainerdWithNRI(ctx context.Context, progress io.Writer) (string, error) {
	root, err := tree(ctx, progress, "containerd", "containerd")
	if err != nil {
		return "", err
	}
	// The tree's other programs need its own libraries, so they must stay off the PATH.
	links := filepath.Join(root, "only-containerd")
	lock, err := Lock(links)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	return links, cmp.Or(os.MkdirAll(links, 0o755), link(filepath.Join(root, "usr/bin"), links, []string{"containerd", "containerd-shim-runc-v2", "ctr"}))
}

// AIDE returns a script in the folder that runs the AIDE of the scanner's image, with that image's libraries.
func AIDE(ctx context.Context, progress io.Writer, dir string) (string, error) {
	root, err := tree(ctx, progress, filepath.Join("aide", runtime.GOARCH), "aide")
	if err != nil {
		return "", err
	}
	loaders, _ := filepath.Glob(filepath.Join(root, "usr/lib/*-linux-gnu/ld-linux-*"))
	if len(loaders) == 0 {
		return "", fmt.Errorf("%s has no loader; delete it", root)
	}
	script := filepath.Join(dir, "aide")
	return script, os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nexec %q --library-path %q %q \"$@\"\n", loaders[0], filepath.Dir(loaders[0]), root+"/usr/bin/aide"), 0o755)
}

func tree(ctx context.Context, progress io.Writer, name string, packages ...string) (string, error) {
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, ".tools", name)
	lock, err := Lock(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	fmt.Fprintf(progress, "Fetching %s from Debian 13\n", name)
	if output, err := exec.CommandContext(ctx, "sh", append([]string{"-c", treeScript, "tree.sh", dir}, packages...)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetching %s: %w\n%s", name, err, output)
	}
	return dir, nil
}
