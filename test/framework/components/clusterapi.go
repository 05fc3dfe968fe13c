package components

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
)

// ClusterAPI downloads the release that tools/clusterapi pins, and returns the folder of its source, which has its CRDs.
func ClusterAPI(ctx context.Context) (string, error) {
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	var complaints bytes.Buffer
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", "sigs.k8s.io/cluster-api")
	download.Dir, download.Stderr = filepath.Join(root, "tools", "clusterapi"), &complaints
	output, err := download.Output()
	if err != nil {
		return "", fmt.Errorf("downloading Cluster API: %w\n%s%s", err, output, &complaints)
	}
	var module struct{ Dir string }
	err = json.Unmarshal(output, &module)
	return module.Dir, err
}
