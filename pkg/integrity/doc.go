// Package integrity is the controller for file integrity monitoring. It distinguishes tampering with a node's files
// from a planned update.
//
// [NodeReconciler] maintains a NodeIntegrity for each Node that a FileIntegrity selects. Through the NodeIntegrity, it
// pauses the node's scanner during an update, and requests a new baseline afterwards. It reports the scanner's
// findings as a Node condition, an event and a metric.
package integrity
