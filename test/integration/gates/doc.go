// Package gates tests readiness gates on a real API server: their CRD, the agent and the guard together.
package gates
