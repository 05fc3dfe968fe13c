package probe

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// HostRoot is the directory in a pod under which some of the host's directories are mounted. It is empty when the
// process runs directly on the host.
type HostRoot string

// Check returns an error if a mounted directory has been deleted on the host. The mount then stays empty even if the
// directory is created again. Only a new container sees the new directory.
func (r HostRoot) Check() error {
	if r == "" {
		return nil
	}
	mounts, err := r.mounts()
	for _, mount := range mounts {
		if strings.HasSuffix(mount.Root, "//deleted") {
			return fmt.Errorf("the host's directory %s was deleted after it was mounted", strings.TrimPrefix(mount.Mountpoint, string(r)))
		}
	}
	return err
}

// Path translates a path on the host into the path at which this process can open it.
func (r HostRoot) Path(hostPath string) string {
	return filepath.Join(string(r), hostPath)
}

// Mounted reports whether the host path is inside a directory that is visible to this process. It returns true if
// the mounts cannot be read.
func (r HostRoot) Mounted(hostPath string) bool {
	if r.Path("/") == "/" {
		return true
	}
	mounts, err := r.mounts()
	return err != nil || slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return strings.HasPrefix(r.Path(hostPath)+"/", m.Mountpoint+"/") })
}

func (r HostRoot) mounts() ([]*mountinfo.Info, error) {
	return mountinfo.GetMounts(mountinfo.PrefixFilter(filepath.Clean(string(r))))
}
