package testenv

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

// Stored returns the object as etcd could hold it.
func (e *Env) Stored(object client.Object) string {
	object = copyOf(object)
	object.GetObjectKind().SetGroupVersionKind(lo.Must(e.Client.GroupVersionKindFor(object)))
	object.SetResourceVersion("")
	return string(lo.Must(json.Marshal(object)))
}

// Put writes up to 128 values straight into etcd, which fills a large cluster in seconds.
func (e *Env) Put(t *testing.T, values map[string]string) {
	t.Helper()
	type operation map[string]map[string][]byte
	body := lo.Must(json.Marshal(map[string][]operation{"success": lo.MapToSlice(values, func(key, value string) operation {
		return operation{"requestPut": {"key": []byte(key), "value": []byte(value)}}
	})}))
	reply, err := http.Post(e.EtcdURL+"/v3/kv/txn", "application/json", bytes.NewReader(body))
	expect.NoError(t, err)
	defer reply.Body.Close()
	expect.Equal(t, "etcd's status", reply.StatusCode, http.StatusOK)
}

// Count returns how many objects of a kind there are, if there is one, or -1 while the server is too far behind to say.
func (e *Env) Count(t *testing.T, list client.ObjectList) int {
	if e.Client.List(t.Context(), list, client.Limit(1)) != nil {
		return -1
	}
	return 1 + int(lo.FromPtr(list.GetRemainingItemCount()))
}
