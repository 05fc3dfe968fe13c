package kube

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// SelectorMatches reports whether the selector selects an object with these labels.
func SelectorMatches(s v1alpha1.Selector, labels map[string]string) bool {
	for key, want := range s.MatchLabels {
		if got, has := labels[key]; !has || got != string(want) {
			return false
		}
	}
	return !slices.ContainsFunc(s.MatchExpressions, func(r v1alpha1.SelectorRequirement) bool {
		got, has := labels[r.Key]
		listed := has && slices.Contains(r.Values, v1alpha1.LabelValue(got))
		met := r.Operator == metav1.LabelSelectorOpIn && listed || r.Operator == metav1.LabelSelectorOpNotIn && !listed ||
			r.Operator == metav1.LabelSelectorOpExists && has || r.Operator == metav1.LabelSelectorOpDoesNotExist && !has
		return !met
	})
}
