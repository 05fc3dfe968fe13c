// Package blocker decides what keeps a node from being initialized. The lifecycle
// acts on its answers and the kubectl plugin shows them, so the two cannot disagree.
package blocker

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Condition reasons that are part of Karpenter's contract.
const (
	AwaitingReconciliation = "AwaitingReconciliation"
	NodeNotFound           = "NodeNotFound"
	MultipleNodesFound     = "MultipleNodesFound"
	HookPending            = "RegistrationHookPending"
	NodeNotReady           = "NodeNotReady"
	StartupTaintsExist     = "StartupTaintsExist"
	EphemeralTaintsExist   = "KnownEphemeralTaintsExist"
	ResourceNotRegistered  = "ResourceNotRegistered"
	DRANotPublished        = "DRADriverPoolsNotPublished"
)

// Blocker is one thing that is awaited.
type Blocker struct {
	Reason, Message string
	// Taint is the Node's own, if one is at fault. Name is that of a resource or a driver.
	Taint *corev1.Taint
	Name  string
}

// Describe makes the message of a claim's Initialized condition.
func Describe(node string, messages []string) string {
	return "node " + node + ": " + strings.Join(messages, "; ")
}

var ownMessage = regexp.MustCompile(`^(the kubelet does not report Ready.*|(startup|ephemeral) taint \S+ has not been removed|resource \S+ .* allocatable|DRA driver \S+ has published no complete pool)$`)

// Foreign returns what an importer's checks have added to such a message. Only their controller can run those.
func Foreign(node, description string) string {
	messages, described := strings.CutPrefix(description, Describe(node, nil))
	if !described {
		return ""
	}
	return strings.Join(slices.DeleteFunc(strings.Split(messages, "; "), ownMessage.MatchString), "; ")
}

var shortMessage = regexp.MustCompile(`resource \S+ has \S+ of \S+ allocatable`)

// SaysShort reports whether such a message comes from a controller that is strict about resources.
func SaysShort(description string) bool {
	return shortMessage.MatchString(description)
}
