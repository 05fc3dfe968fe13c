package testenv

import (
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// NodeSet returns one named w, without Slurm.
func NodeSet(namespace string, replicas int32) *v1alpha1.NodeSet {
	return &v1alpha1.NodeSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "w"}, Spec: v1alpha1.NodeSetSpec{
		Replicas: &replicas,
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "w"}},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "w"}}, Spec: Pod("").Spec},
	}}
}

// WithSlurm gives the set an endpoint, whose token is to be in the Secret named token.
func WithSlurm(set *v1alpha1.NodeSet, url string) *v1alpha1.NodeSet {
	set.Spec.Slurm = &v1alpha1.SlurmEndpoint{URL: url, TokenSecret: v1alpha1.SecretKey{Name: "token"}}
	return set
}

// SetReady returns the set's Ready condition, or an empty one.
func SetReady(set *v1alpha1.NodeSet) metav1.Condition {
	return lo.FromPtr(meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionReady))
}
