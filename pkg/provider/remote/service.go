package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
)

// Limits on one listing, so that a service that returns pages endlessly cannot block a controller or exhaust its
// memory.
const (
	maxPages = 10_000
	maxItems = 200_000
)

// service has one method for each operation of the protocol. Each method validates the response before returning it.
type service struct{ *transport }

// selector identifies one instance, by providerID or by NodeClaim UID.
type selector struct{ param, value string }

func (s selector) query() url.Values {
	return url.Values{s.param: {s.value}}
}

func (s selector) matches(instance remoteapi.Instance) bool {
	if s.param == remoteapi.ParamProviderID {
		return instance.ProviderID == s.value
	}
	return string(instance.ClaimUID) == s.value
}

func (s service) instanceTypes(ctx context.Context, nodeClass string) ([]remoteapi.InstanceType, error) {
	query := url.Values{remoteapi.ParamNodeClass: {nodeClass}}
	all, err := listAll(ctx, s.transport, remoteapi.PathInstanceTypes, query, validateInstanceType)
	if err != nil {
		return nil, err
	}
	return all, validateDistinct(all)
}

func (s service) instances(ctx context.Context) ([]remoteapi.Instance, error) {
	return listAll(ctx, s.transport, remoteapi.PathInstances, url.Values{}, validateInstance)
}

func (s service) create(ctx context.Context, create remoteapi.CreateRequest) (remoteapi.Instance, error) {
	return s.one(ctx, selector{remoteapi.ParamClaimUID, string(create.ClaimUID)}, request{
		method: http.MethodPost, path: remoteapi.PathInstances, create: &create,
		success: []int{http.StatusOK, http.StatusCreated},
	})
}

func (s service) get(ctx context.Context, which selector) (remoteapi.Instance, error) {
	return s.one(ctx, which, request{
		method: http.MethodGet, path: remoteapi.PathInstance, query: which.query(),
		success: []int{http.StatusOK},
	})
}

func (s service) delete(ctx context.Context, which selector) error {
	_, err := s.do(ctx, request{
		method: http.MethodDelete, path: remoteapi.PathInstance, query: which.query(),
		success: []int{http.StatusOK, http.StatusAccepted, http.StatusNoContent},
	})
	return err
}

// one makes a request that returns a single instance, and checks that it is the selected instance.
func (s service) one(ctx context.Context, which selector, r request) (remoteapi.Instance, error) {
	var instance remoteapi.Instance
	body, err := s.do(ctx, r)
	if err != nil {
		return instance, err
	}
	if err := json.Unmarshal(body, &instance); err != nil {
		return instance, malformed(r, err)
	}
	if err := validateInstance(instance); err != nil {
		return instance, malformed(r, err)
	}
	if !which.matches(instance) {
		return instance, malformed(r, fmt.Errorf("it describes an instance whose %s is not %s", which.param, which.value))
	}
	return instance, nil
}

// listAll returns the items of all pages, or an error. It never returns a partial list, because Karpenter treats an
// instance that is missing from a list as gone.
func listAll[T remoteapi.Item](ctx context.Context, t *transport, path string, query url.Values, validate func(T) error) ([]T, error) {
	r := request{method: http.MethodGet, path: path, query: query, success: []int{http.StatusOK}}
	var all []T
	seen := map[string]bool{}
	for {
		page, err := readPage(ctx, t, r, validate)
		if err != nil {
			return nil, err
		}
		all = append(all, page.Items...)
		switch next := page.NextPageToken; {
		case next == "":
			return all, nil
		case seen[next]:
			return nil, malformed(r, errors.New("its nextPageToken repeats an earlier one"))
		case len(seen)+1 >= maxPages || len(all) >= maxItems:
			return nil, malformed(r, fmt.Errorf("the list goes on after %d pages and %d items", len(seen)+1, len(all)))
		default:
			seen[next] = true
			r.query.Set(remoteapi.ParamPageToken, next)
		}
	}
}

func readPage[T remoteapi.Item](ctx context.Context, t *transport, r request, validate func(T) error) (remoteapi.Page[T], error) {
	var page remoteapi.Page[T]
	body, err := t.do(ctx, r)
	if err != nil {
		return page, err
	}
	if err := json.Unmarshal(body, &page); err != nil {
		return page, malformed(r, err)
	}
	if page.Items == nil {
		return page, malformed(r, errors.New(`it has no "items" array; an empty list is {"items":[]}`))
	}
	for _, item := range page.Items {
		if err := validate(item); err != nil {
			return page, malformed(r, err)
		}
	}
	return page, nil
}

func malformed(r request, cause error) error {
	return fmt.Errorf("%s: the reply breaks the protocol: %w", r, cause)
}
