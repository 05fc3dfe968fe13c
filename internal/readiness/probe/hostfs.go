package probe

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// HostRoot is the folder below which a pod has some of the host's directories mounted.
// It is empty when the process runs on the host itself.
type HostRoot string

// Check fails once a mounted directory has been deleted on the host. The mount then stays
// empty whatever is put in that directory's place, and only a new container sees that.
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

// Path returns the name by which this process opens a path of the host's.
func (r HostRoot) Path(hostPath string) string {
	return filepath.Join(string(r), hostPath)
}

// Mounted reports whether the host's path is in a directory that this process sees. If it cannot tell, it says yes.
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
