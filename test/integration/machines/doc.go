// Package machines runs slipway-controller on a real control plane, against a remote service that is slow or gives wrong
// answers.
package machines
