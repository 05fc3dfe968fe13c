package stored

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

// forEachCustomResource runs the test on every object of Slipway's kinds, in every release's fixtures.
func forEachCustomResource(t *testing.T, test func(*testing.T, *unstructured.Unstructured)) {
	for _, path := range fixturePaths(t, "testdata") {
		for _, object := range readFixture(t, path) {
			if object.GroupVersionKind().Group == "slipway.sh" {
				object.SetUID("")
				t.Run(strings.TrimPrefix(path, "testdata/")+"/"+idOf(object), func(t *testing.T) { test(t, object) })
			}
		}
	}
}

func TestTodaysCRDsAcceptAndKeepEveryStoredField(t *testing.T) {
	forEachCustomResource(t, func(t *testing.T, stored *unstructured.Unstructured) {
		writeStatus(t, create(t, stored), stored)
		expectEveryField(t, fieldsOf(readBack(t, stored).Object), fieldsOf(stored.Object))
	})
}

func TestTodaysGoTypesKeepEveryStoredField(t *testing.T) {
	strict := serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict).UniversalDeserializer()
	forEachCustomResource(t, func(t *testing.T, stored *unstructured.Unstructured) {
		decoded, _, err := strict.Decode(lo.Must(stored.MarshalJSON()), nil, nil)
		expect.NoError(t, err)
		// Controllers work on copies, so a field must survive that too.
		encoded, err := json.Marshal(decoded.DeepCopyObject())
		expect.NoError(t, err)
		var again unstructured.Unstructured
		expect.NoError(t, again.UnmarshalJSON(encoded))
		expectEveryField(t, normalize(fieldsOf(again.Object)), normalize(fieldsOf(stored.Object)))
	})
}

// expectEveryField allows further fields, since a later release may add one with a default.
func expectEveryField(t *testing.T, got, stored map[string]string) {
	t.Helper()
	expect.Equal(t, "fields", lo.PickByKeys(got, lo.Keys(stored)), stored)
}

// normalize removes two differences that mean nothing: Go leaves out a list of files
// whose count is 0, and it spells the duration 90m as 1h30m0s.
func normalize(fields map[string]string) map[string]string {
	fields = lo.OmitBy(fields, func(path, value string) bool { return strings.HasSuffix(path, ".count") && value == "0" })
	return lo.MapValues(fields, func(value, _ string) string {
		text, _ := strconv.Unquote(value)
		if duration, err := time.ParseDuration(text); err == nil {
			return duration.String()
		}
		return value
	})
}
