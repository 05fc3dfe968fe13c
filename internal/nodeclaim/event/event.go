// Package event builds the lifecycle's Kubernetes events.
package event

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/internal/text"
)

// maxMessageBytes keeps a message within the 1,024 bytes that the API server accepts.
const maxMessageBytes = 1000

// Warning returns a Warning event. The recorder drops repeats that have the same object, reason and dedupeValues.
func Warning(object client.Object, reason, message string, dedupeValues ...string) events.Event {
	return events.Event{
		InvolvedObject: object,
		DedupeValues:   append([]string{string(object.GetUID())}, dedupeValues...),
		Type:           corev1.EventTypeWarning,
		Reason:         reason,
		Message:        text.Truncate(message, maxMessageBytes),
	}
}
