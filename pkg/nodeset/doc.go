// Package nodeset is the controller for NodeSets. A NodeSet runs Slurm workers as pods, either numbered like a
// StatefulSet's or one per Node like a DaemonSet's.
//
// If a NodeSet has spec.slurm, its pods are not deleted and cannot be evicted until Slurm confirms that their Slurm
// nodes are drained and run no job. Without spec.slurm, a NodeSet behaves like an ordinary workload.
package nodeset
