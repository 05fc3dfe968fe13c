package stored

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

// firstRelease is the folder of the first release's fixtures.
const firstRelease = "testdata/33f1e8c/"

// namespaces has those that were created. With no controller manager, they cannot be deleted.
var namespaces = map[string]bool{}

// A fixture is the objects of one YAML file.
type fixture []*unstructured.Unstructured

// fixturePaths returns the YAML files in the folder, at any depth.
func fixturePaths(t *testing.T, dir string) (paths []string) {
	t.Helper()
	expect.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".yaml" {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	expect.NoError(t, err)
	return string(content)
}

// readFixture takes pairs of a text in the file and what to replace it with.
func readFixture(t *testing.T, path string, replacements ...string) (f fixture) {
	t.Helper()
	for document := range strings.SplitSeq(strings.NewReplacer(replacements...).Replace(readFile(t, path)), "\n---\n") {
		object := &unstructured.Unstructured{}
		expect.NoError(t, yaml.Unmarshal([]byte(document+"\n"), object))
		// The API server counts generations itself, from 1.
		object.SetGeneration(0)
		f = append(f, object)
	}
	return f
}

// restore puts the file's objects on the API server until the test ends, and returns them as
// they are there. The server gives each a new UID, so every reference to the old one is rewritten.
func restore(t *testing.T, path string, replacements ...string) fixture {
	t.Helper()
	stored := readFixture(t, path, replacements...)
	var restored fixture
	var uids []string
	for _, object := range stored {
		created := create(t, rewrite(t, object, uids))
		restored, uids = append(restored, created), append(uids, string(object.GetUID()), string(created.GetUID()))
	}
	for i, object := range stored {
		wanted, created := rewrite(t, object, uids), restored[i]
		// A record can name its own object, or a later one, whose UID was not known before.
		if annotations := wanted.GetAnnotations(); !maps.Equal(annotations, created.GetAnnotations()) {
			created.SetAnnotations(annotations)
			expect.NoError(t, cluster.Client.Update(t.Context(), created))
		}
		writeStatus(t, created, wanted)
		if wanted.GetDeletionTimestamp() != nil {
			expect.NoError(t, cluster.Client.Delete(t.Context(), created))
			restored[i] = readBack(t, created)
		}
	}
	return restored
}

// rewrite returns a copy of the object, with each old UID among the pairs replaced by the new one.
func rewrite(t *testing.T, object *unstructured.Unstructured, uids []string) *unstructured.Unstructured {
	t.Helper()
	rewritten := &unstructured.Unstructured{}
	expect.NoError(t, rewritten.UnmarshalJSON([]byte(strings.NewReplacer(uids...).Replace(string(lo.Must(object.MarshalJSON()))))))
	return rewritten
}

// create returns the API server's reply, which for most kinds lacks the status.
func create(t *testing.T, object *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	// The API server delays writes for some seconds after a CRD is installed. This way all CRDs share that time.
	expect.NoError(t, installClusterAPIKinds())
	if name := object.GetNamespace(); name != "" && !namespaces[name] {
		expect.NoError(t, cluster.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
		namespaces[name] = true
	}
	created := object.DeepCopy()
	cluster.Create(t, created)
	return created
}

// writeStatus gives the created object the stored one's status, and leaves the API server's reply in it.
func writeStatus(t *testing.T, created, stored *unstructured.Unstructured) {
	t.Helper()
	if status := stored.Object["status"]; status != nil && !equality.Semantic.DeepEqual(status, created.Object["status"]) {
		created.Object["status"] = runtime.DeepCopyJSONValue(status)
		expect.NoError(t, cluster.Client.Status().Update(t.Context(), created))
	}
}

// readBack returns the object as the API server has it now, without passing through a Go type.
func readBack(t *testing.T, object *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	now := &unstructured.Unstructured{}
	now.SetGroupVersionKind(object.GroupVersionKind())
	expect.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(object), now))
	return now
}

// find takes an ID such as "Node/gpu-7".
func (f fixture) find(t *testing.T, id string) *unstructured.Unstructured {
	t.Helper()
	found, ok := lo.Find(f, func(object *unstructured.Unstructured) bool { return idOf(object) == id })
	expect.Equal(t, "the fixture has "+id, ok, true)
	return found
}

func idOf(object *unstructured.Unstructured) string {
	return object.GetKind() + "/" + object.GetName()
}

// typed returns one of the fixture's objects as today's Go type.
func typed[T any](t *testing.T, f fixture, id string) *T {
	t.Helper()
	object := new(T)
	expect.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(f.find(t, id).Object, object))
	return object
}

// expectUnchanged checks that the objects are as they were restored. Messages may have been reworded.
func (f fixture) expectUnchanged(t *testing.T, ids ...string) {
	t.Helper()
	for _, id := range ids {
		f.expectUnchangedBut(t, id)
	}
}

// expectUnchangedBut is expectUnchanged for an object that is migrated, which changes the fields at the paths.
func (f fixture) expectUnchangedBut(t *testing.T, id string, paths ...string) {
	t.Helper()
	content := func(object *unstructured.Unstructured) map[string]string {
		return lo.OmitBy(lo.OmitByKeys(fieldsOf(object.Object), paths), func(path, _ string) bool {
			return strings.HasSuffix(path, ".message") || path == ".metadata.resourceVersion" || strings.HasPrefix(path, ".metadata.managedFields")
		})
	}
	restored := f.find(t, id)
	expect.Equal(t, id, content(readBack(t, restored)), content(restored))
}

// fieldsOf maps the path of each string, number and boolean in decoded JSON to its value.
func fieldsOf(content map[string]any) map[string]string {
	return fieldsBelow("", content)
}

func fieldsBelow(path string, value any) map[string]string {
	fields := map[string]string{}
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			maps.Copy(fields, fieldsBelow(path+"."+key, item))
		}
	case []any:
		for i, item := range value {
			maps.Copy(fields, fieldsBelow(fmt.Sprintf("%s[%d]", path, i), item))
		}
	case nil:
	default:
		fields[path] = fmt.Sprintf("%#v", value)
	}
	return fields
}
