// Package chart tests charts/slipway as far as that needs no kubelet. test/e2e has the rest.
package chart
