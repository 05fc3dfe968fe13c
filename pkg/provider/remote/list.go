package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
)

const maxPages = 10_000

var errListTooLong = errors.New("the list is too long")

// listLimits bound one listing, so that a service that returns pages without end cannot block a controller or exhaust its
// memory.
type listLimits struct {
	items    int
	bytes    int64
	duration time.Duration
}

// page is a page whose items are not decoded yet, so that they can be counted first.
type page struct {
	Items         []json.RawMessage `json:"items"`
	NextPageToken string            `json:"nextPageToken"`
}

// list calls accept for the items of all pages. If it returns an error, the caller must not use the items so far.
func (s service) list(ctx context.Context, path string, query url.Values, limits listLimits, accept func(json.RawMessage) error) error {
	r := request{method: http.MethodGet, path: path, query: query, success: []int{http.StatusOK}}
	ctx, cancel := context.WithTimeout(ctx, limits.duration)
	defer cancel()
	tokens, items, bytes := map[string]bool{}, 0, int64(0)
	for pages := 1; ; pages++ {
		current, size, err := s.readPage(ctx, r)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) && pages > 1 {
			return fmt.Errorf("%s: %w: it goes on after %d pages, and may take at most %s", r, errListTooLong, pages-1, limits.duration)
		}
		if err != nil {
			return err
		}
		items, bytes = items+len(current.Items), bytes+size
		next := current.NextPageToken
		if items > limits.items || bytes > limits.bytes || (pages == maxPages && next != "") {
			return fmt.Errorf("%s: %w: it goes on after %d pages, %d items and %d bytes; the limits are %d, %d and %d",
				r, errListTooLong, pages, items, bytes, maxPages, limits.items, limits.bytes)
		}
		for _, item := range current.Items {
			if err := accept(item); err != nil {
				return malformed(r, err)
			}
		}
		if next == "" {
			return nil
		}
		if tokens[next] {
			return malformed(r, errors.New("its nextPageToken repeats an earlier one"))
		}
		tokens[next] = true
		r.query.Set(remoteapi.ParamPageToken, next)
	}
}

func (s service) readPage(ctx context.Context, r request) (_ page, size int64, err error) {
	var current page
	body, err := s.do(ctx, r)
	if err != nil {
		return current, 0, err
	}
	if err := json.Unmarshal(body, &current); err != nil {
		return current, 0, malformed(r, err)
	}
	if current.Items == nil {
		return current, 0, malformed(r, errors.New(`it has no "items" array; an empty list is {"items":[]}`))
	}
	return current, int64(len(body)), nil
}
