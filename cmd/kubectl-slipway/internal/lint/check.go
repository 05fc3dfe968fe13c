package lint

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/internal/nodeclaim/deadline"
	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// Check runs all checks. It returns the findings grouped by NodePool, and sorted by line within each NodePool.
func (inv *Inventory) Check() []Finding {
	all := []Finding{}
	for _, pool := range inv.Pools {
		found := slices.Concat(timeouts(pool), inv.startupTaints(pool), inv.carriedTaints(pool))
		slices.SortStableFunc(found, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
		for _, f := range found {
			f.File, f.NodePool, f.Line = pool.file, pool.Metadata.Name, lo.Ternary(pool.file == "", 0, f.Line)
			all = append(all, f)
		}
	}
	return all
}

// karpenterDuration matches the durations that Karpenter's CRD accepts.
var karpenterDuration = regexp.MustCompile(`^([0-9]+(s|m|h))+$`)

func timeouts(pool Pool) []Finding {
	template := pool.Spec.Template
	found := slices.Concat(annotations(pool.Metadata.Annotations), annotations(template.Metadata.Annotations))
	for _, field := range []struct {
		name  string
		value *value
		never bool
	}{
		{"expireAfter", template.Spec.ExpireAfter, true},
		{"terminationGracePeriod", template.Spec.TerminationGracePeriod, false},
		{"consolidateAfter", pool.Spec.Disruption.ConsolidateAfter, true},
	} {
		if v := field.value; v != nil && !karpenterDuration.MatchString(v.text) && (!field.never || v.text != v1alpha1.Never) {
			found = append(found, Finding{
				Line: v.line, Check: "MalformedTimeout", Message: fmt.Sprintf("%s is %q, which the API server refuses", field.name, text.Truncate(v.text, 100)),
				Action: "Use whole hours, minutes and seconds, such as 720h or 1h30m" + lo.Ternary(field.never, ", or Never.", "."),
			})
		}
	}
	return found
}

func annotations(all map[string]value) (found []Finding) {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		for _, malformed := range new(deadline.Limits).Override(map[string]string{key: all[key].text}) {
			cause, want, _ := strings.Cut(malformed.String(), "; it must be ")
			found = append(found, Finding{Line: all[key].line, Check: "MalformedTimeout", Message: cause, Action: "Make it " + want + "."})
		}
		near := text.Nearest(key, deadline.Keys())
		if !slices.Contains(deadline.Keys(), key) && (len(near) > 0 || strings.HasPrefix(key, v1alpha1.Group+"/") && strings.Contains(strings.ToLower(key), "timeout")) {
			found = append(found, Finding{
				Line: all[key].line, Check: "MalformedTimeout", Message: "annotation " + key + " sets no timeout",
				Action: "Use " + strings.Join(lo.CoalesceSliceOrEmpty(near, deadline.Keys()), " or ") + ".",
			})
		}
	}
	return found
}
