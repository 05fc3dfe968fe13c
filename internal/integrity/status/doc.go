// Package status interprets a node's file integrity state: why its files fail the check, and whether
// a planned update is changing them. The scanner, the controller and the kubectl plugin all use it.
package status
