package explain

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestAFailedReadIsAGapUnlessTheClusterIsOutOfReach(t *testing.T) {
	pods := corev1.Resource("pods")
	for _, tc := range []struct {
		name string
		err  error
		// gap is why the pods are unchecked, and fatal a part of the error that ends the command.
		gap, fatal string
	}{
		{name: "a read that works leaves no gap"},
		{name: "a missing object is an answer", err: apierrors.NewNotFound(pods, "web-1")},
		{name: "so is a missing CRD", err: &meta.NoKindMatchError{}},
		{name: "a missing right is a gap", err: apierrors.NewForbidden(pods, "", errors.New("RBAC")), gap: "you may not read them"},
		{name: "so is a server's error", err: apierrors.NewServiceUnavailable("etcd is down"), gap: "etcd is down"},
		{name: "an unknown caller ends the command", err: apierrors.NewUnauthorized("the token expired"), gap: "the token expired", fatal: "the token expired"},
		{name: "so does a cluster that does not answer", err: errors.New("connection refused"), gap: "connection refused", fatal: "connection refused"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var want []Unchecked
			if tc.gap != "" {
				want = []Unchecked{{"pods", tc.gap}}
			}
			// The same gap is noted once, however often it is met.
			var r Reader
			for range 2 {
				expect.Equal(t, "answered", r.Saw("pods", tc.err), tc.gap == "")
			}
			expect.Equal(t, "unchecked", r.Unchecked, want)
			expect.ErrorHas(t, Reach(tc.err), tc.fatal)
		})
	}
}
