package explain

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type fieldTree map[string]fieldTree

// managerOf returns the field manager that set the field at path, according to managedFields, or "" if there is none.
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
