package agent

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// reconnectInterval is the shortest wait between two attempts to reach the API server. The longest is twice that.
const reconnectInterval = 3 * time.Second

// reconnecting returns a source that waits out an outage of the API server itself. An informer's own backoff grows to a
// minute, for which a taint would outstay the outage. That backoff still applies to a server that asks for less traffic.
func reconnecting(source *toolscache.ListWatch, what string, log *slog.Logger) *toolscache.ListWatch {
	return &toolscache.ListWatch{
		ListWithContextFunc:  untilAnswered[runtime.Object](source.ListWithContext, what, log),
		WatchFuncWithContext: untilAnswered[watch.Interface](source.WatchWithContext, what, log),
	}
}

func untilAnswered[T comparable](request func(context.Context, metav1.ListOptions) (T, error), what string, log *slog.Logger) func(context.Context, metav1.ListOptions) (T, error) {
	return func(ctx context.Context, options metav1.ListOptions) (T, error) {
		for {
			answer, err := request(ctx, options)
			if ctx.Err() == nil && (isOutage(err) || apierrors.IsTooManyRequests(err)) {
				log.WarnContext(ctx, "cannot watch "+what+", and will try again", "err", err)
			}
			if !isOutage(err) {
				return answer, err
			}
			select {
			case <-ctx.Done():
				return answer, err
			case <-time.After(wait.Jitter(reconnectInterval, 1)):
			}
		}
	}
}

// isOutage is true if nothing has answered, or only a proxy in front of the API server.
func isOutage(err error) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return status.Status().Code == http.StatusBadGateway || status.Status().Code == http.StatusServiceUnavailable
	}
	return err != nil
}
