// Package faults ends real controller processes amid their launches, on a real API
// server, with default options and a provider that is not idempotent.
package faults
