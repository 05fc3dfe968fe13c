package clusterapi

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// resolved is a ClusterAPINodeClass together with the templates that it refers to. It is shared, and must not be
// modified.
type resolved struct {
	cluster, version string
	bootstrap        *template
	types            []instanceType
}

func (r *resolved) instanceType(name string) (instanceType, bool) {
	return lo.Find(r.types, func(t instanceType) bool { return t.Name == name })
}

// An incompleteError lists everything that is missing or invalid in a class. Its reason is that of the first fault.
type incompleteError struct {
	reason string
	faults []string
}

func (e *incompleteError) Error() string {
	return strings.Join(e.faults, "; ")
}

func (e *incompleteError) add(reason, fault string) {
	if e.faults = append(e.faults, fault); e.reason == "" {
		e.reason = reason
	}
}

// A resolver reads the objects of one class.
type resolver struct {
	*management
	missing incompleteError
	// templates caches the templates that have been read. The value is nil for a template that does not exist.
	templates map[v1alpha1.TemplateReference]*template
}

// resolve reads the Cluster and the templates of a class. It returns all instance types or an error, never a partial
// list: Karpenter would treat a missing instance type as retired, and replace its nodes.
func (m *management) resolve(ctx context.Context, class v1alpha1.ClusterAPINodeClassSpec, apiServer discovery.ServerVersionInterface) (*resolved, error) {
	r := &resolver{management: m, templates: map[v1alpha1.TemplateReference]*template{}}
	result := &resolved{cluster: class.ClusterName, version: "v" + strings.TrimPrefix(class.Version, "v")}
	domains, err := r.failureDomains(ctx, class.ClusterName)
	if err != nil {
		return nil, err
	}
	if result.bootstrap, err = r.find(ctx, class.BootstrapTemplate); err != nil {
		return nil, err
	}
	for _, spec := range class.InstanceTypes {
		switch from, err := r.find(ctx, spec.InfrastructureTemplate); {
		case err != nil:
			return nil, err
		case from != nil:
			t := newInstanceType(spec, from)
			r.check(t, domains)
			result.types = append(result.types, t)
		}
	}
	if len(r.missing.faults) == 0 {
		if err := r.checkSkew(ctx, result, apiServer); err != nil {
			return nil, err
		}
	}
	if len(r.missing.faults) > 0 {
		return nil, &r.missing
	}
	for i, t := range result.types {
		result.types[i].hash = templateHash(result.cluster, result.version, result.bootstrap, t.template)
	}
	return result, nil
}

// failureDomains returns the Cluster's failure domains. It records a fault if the Cluster is missing, paused or being
// deleted, because a new Machine would then stay pending indefinitely.
func (r *resolver) failureDomains(ctx context.Context, name string) ([]string, error) {
	kind := coreKind(clusterKind)
	c, err := r.cluster(ctx, name)
	if err != nil {
		return nil, r.noteAbsence(err, v1alpha1.ReasonClusterNotFound, kind, name)
	}
	switch {
	case c.DeletionTimestamp != nil:
		r.missing.add(v1alpha1.ReasonClusterInactive, r.title(kind.Kind, name)+" is being deleted")
	case c.isPaused():
		r.missing.add(v1alpha1.ReasonClusterInactive, r.title(kind.Kind, name)+" is paused")
	}
	return lo.Map(c.Status.FailureDomains, func(d failureDomain, _ int) string { return d.Name }), nil
}

func (r *resolver) find(ctx context.Context, reference v1alpha1.TemplateReference) (*template, error) {
	if known, ok := r.templates[reference]; ok {
		return known, nil
	}
	found, err := r.template(ctx, reference)
	r.templates[reference] = found
	return found, r.noteAbsence(err, v1alpha1.ReasonTemplateNotFound, templateKind(reference), reference.Name)
}

// noteAbsence records a fault if err says that the object or its kind does not exist. It returns any other error.
func (r *resolver) noteAbsence(err error, reason string, kind schema.GroupVersionKind, name string) error {
	switch {
	case meta.IsNoMatchError(err):
		r.missing.add(reason, fmt.Sprintf("%s cannot exist: the management cluster serves no such kind in %s", r.title(kind.Kind, name), kind.GroupVersion()))
	case apierrors.IsNotFound(err):
		r.missing.add(reason, r.title(kind.Kind, name)+" does not exist")
	default:
		return err
	}
	return nil
}

func (r *resolver) check(t instanceType, domains []string) {
	faults := slices.Concat(t.resourceFaults(), t.labelFaults())
	// Not every provider lists its failure domains.
	if unknown := lo.Without(t.Zones, domains...); len(domains) > 0 && len(unknown) > 0 {
		faults = append(faults, fmt.Sprintf("has the zones %v, and the Cluster's failure domains are %v", unknown, domains))
	}
	for _, fault := range faults {
		r.missing.add(v1alpha1.ReasonInvalidInstanceType, "instance type "+t.Name+" "+fault)
	}
}
