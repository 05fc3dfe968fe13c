package stored

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/internal/kube/crds"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestEveryKindHasAFixture(t *testing.T) {
	found := map[string]bool{}
	for _, path := range fixturePaths(t, "testdata") {
		for _, object := range readFixture(t, path) {
			found[object.GroupVersionKind().GroupKind().String()] = true
		}
	}
	for _, definition := range crds.All() {
		if kind := definition.Spec.Names.Kind + "." + definition.Spec.Group; !found[kind] {
			t.Errorf("%s has no fixture; add one with every field set to the next release's folder in testdata", kind)
		}
	}
}

// firstReleaseKeys has each slipway.sh label, annotation, finalizer and condition of the first
// release, with today's constants for it. Those with none are known to one package alone.
var firstReleaseKeys = map[string][]string{
	"slipway.sh/BreakerOpen":            {v1alpha1.ConditionBreakerOpen},
	"slipway.sh/DeletionWaiting":        {v1alpha1.ConditionDeletionWaiting},
	"slipway.sh/FilesIntact":            {v1alpha1.ConditionFilesIntact},
	"slipway.sh/NodeMissing":            {v1alpha1.ConditionNodeMissing},
	"slipway.sh/breaker":                {v1alpha1.BreakerAnnotation},
	"slipway.sh/clusterapinodeclass":    {v1alpha1.ClusterAPINodeClassLabel},
	"slipway.sh/gate-cni":               {v1alpha1.GateConditionPrefix + "cni"},
	"slipway.sh/gate-gpu":               {v1alpha1.GateConditionPrefix + "gpu"},
	"slipway.sh/initialization-timeout": {v1alpha1.InitializationTimeoutAnnotation},
	"slipway.sh/launch":                 {v1alpha1.LaunchAnnotation},
	"slipway.sh/launch-intent":          {v1alpha1.LaunchIntentAnnotation},
	"slipway.sh/launch-timeout":         {v1alpha1.LaunchTimeoutAnnotation},
	"slipway.sh/lifecycle":              nil,
	"slipway.sh/maintenance":            {v1alpha1.MaintenanceAnnotation, v1alpha1.MaintenanceFinalizer},
	"slipway.sh/node-lease-name":        nil,
	"slipway.sh/node-lease-namespace":   nil,
	"slipway.sh/nodeset":                {v1alpha1.NodeSetLabel, v1alpha1.NodeSetFinalizer},
	"slipway.sh/parameters-hash":        {v1alpha1.ParametersHashAnnotation},
	"slipway.sh/registration-timeout":   {v1alpha1.RegistrationTimeoutAnnotation},
	"slipway.sh/rejoin-timeout":         {v1alpha1.RejoinTimeoutAnnotation},
	"slipway.sh/remotenodeclass":        nil,
	"slipway.sh/replace":                {v1alpha1.ReplaceAnnotation},
	"slipway.sh/restored-taints":        {v1alpha1.RestoredTaintsAnnotation},
	"slipway.sh/scanned":                {v1alpha1.ScannedLabel},
	"slipway.sh/shielded-by":            {v1alpha1.ShieldLabel},
	"slipway.sh/skip-drain":             {v1alpha1.SkipDrainAnnotation},
	"slipway.sh/slurm-drain":            {v1alpha1.SlurmDrainAnnotation},
	"slipway.sh/strict-resources":       nil,
	"slipway.sh/template-hash":          {v1alpha1.TemplateHashAnnotation},
	"slipway.sh/watchdog":               nil,
}

func TestEveryKeyOfTheFirstReleaseIsInAFixture(t *testing.T) {
	var keys []string
	for _, path := range fixturePaths(t, firstRelease) {
		for _, object := range readFixture(t, path) {
			keys = slices.Concat(keys, lo.Keys(object.GetLabels()), lo.Keys(object.GetAnnotations()), object.GetFinalizers())
			for field, value := range fieldsOf(object.Object) {
				if strings.HasPrefix(field, ".status.conditions[") && strings.HasSuffix(field, ".type") {
					keys = append(keys, strings.Trim(value, `"`))
				}
			}
		}
	}
	ours := lo.Filter(lo.Uniq(keys), func(key string, _ int) bool { return strings.HasPrefix(key, "slipway.sh/") })
	slices.Sort(ours)
	expect.Equal(t, "keys in the fixtures", ours, slices.Sorted(maps.Keys(firstReleaseKeys)))
}

func TestStoredNamesKeepTheirSpelling(t *testing.T) {
	// These taints and values are outside slipway.sh, but a controller reads them back too.
	others := map[string][]string{
		"readiness.k8s.io/agent-not-ready": {v1alpha1.AgentNotReadyTaintKey},
		"kubevirt.io/drain":                {v1alpha1.DrainTaintKey},
		"LeaseTaken":                       {v1alpha1.ReasonLeaseTaken},
		"Rollout":                          {v1alpha1.CauseRollout},
	}
	for stored, constants := range lo.Assign(firstReleaseKeys, others) {
		for _, constant := range constants {
			expect.Equal(t, "today's constant", constant, stored)
		}
	}
}
