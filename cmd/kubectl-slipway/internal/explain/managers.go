package explain

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type fieldTree map[string]fieldTree

// managerOf names the program that set a field, as the API server recorded it, or returns "".
func managerOf(object metav1.ObjectMeta, path ...string) string {
	for _, entry := range object.ManagedFields {
		var tree fieldTree
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.Raw, &tree) != nil {
			continue
		}
		for _, key := range path {
			tree = tree[key]
		}
		if tree != nil {
			return entry.Manager
		}
	}
	return ""
}
