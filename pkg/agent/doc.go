// Package agent runs on a node, and removes a startup taint from its Node once a local daemon, such as a CNI or CSI
// plugin, is serving.
//
// A [TaintRemover] removes one taint when a Unix socket accepts connections. Add it to the daemon's own manager, or
// run slipway-agent beside the daemon. With the default taint key, Karpenter and package lifecycle wait for the taint
// to go before they initialize the NodeClaim, with no further configuration.
//
// A [Gatekeeper] does the same for any taint and many kinds of probe, as configured by the cluster's ReadinessGates. With a
// [PodHold], it also makes bound pods wait for their gates after a reboot.
//
// A [Rebooter] reboots the machine for a NodeMaintenance, and a [FileReporter] tells NodeRollouts that it needs a reboot.
//
// The package does not import Karpenter.
package agent
