package guarded_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-sh/slipway/internal/kube/guarded"
)

func TestLedger(t *testing.T) {
	node := func(uid types.UID, version string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: uid, ResourceVersion: version}}
	}
	deleting := node("1", "11")
	deleting.DeletionTimestamp = new(metav1.Now())
	wrote, deleted := (*guarded.Ledger).Wrote, (*guarded.Ledger).Deleted
	for _, tc := range []struct {
		name    string
		deleted bool
		read    *corev1.Node
		stale   bool
	}{
		{name: "an older copy is stale, by number and not by text", read: node("1", "9"), stale: true},
		{name: "the written version is not", read: node("1", "10")},
		{name: "a newer one is not", read: node("1", "100")},
		{name: "a new object of the same name is not", read: node("2", "9")},
		{name: "a version that cannot be ordered is not", read: node("1", "opaque")},
		{name: "a copy that does not show our deletion is stale", deleted: true, read: node("1", "10"), stale: true},
		{name: "one that shows it is not", deleted: true, read: deleting},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var ledger guarded.Ledger
			record := wrote
			if tc.deleted {
				record = deleted
			}
			record(&ledger, node("1", "10"))
			if got := ledger.Stale(tc.read); got != tc.stale {
				t.Errorf("stale is %t", got)
			}
		})
	}
}
