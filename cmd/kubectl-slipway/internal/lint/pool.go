package lint

import (
	"github.com/samber/lo"
	"go.yaml.in/yaml/v4"
	corev1 "k8s.io/api/core/v1"
)

// Pool is the part of a NodePool that is checked. Karpenter's own type is not used, because it has no line numbers, and
// would reject a malformed duration without saying where it is.
type Pool struct {
	file     string
	Metadata metadata
	Spec     struct {
		Template struct {
			Metadata metadata
			Spec     struct {
				Taints                 []poolTaint
				StartupTaints          []poolTaint `yaml:"startupTaints"`
				ExpireAfter            *value      `yaml:"expireAfter"`
				TerminationGracePeriod *value      `yaml:"terminationGracePeriod"`
			}
		}
		Disruption struct {
			ConsolidateAfter *value `yaml:"consolidateAfter"`
		}
	}
}

type metadata struct {
	Name        string
	Labels      map[string]string
	Annotations map[string]value
}

type poolTaint struct{ Key, Value, Effect value }

func (t poolTaint) taint() corev1.Taint {
	return corev1.Taint{Key: t.Key.text, Value: t.Value.text, Effect: corev1.TaintEffect(t.Effect.text)}
}

func (p Pool) declared() []corev1.Taint {
	spec := p.Spec.Template.Spec
	return lo.Map(lo.Flatten([][]poolTaint{spec.Taints, spec.StartupTaints}), func(t poolTaint, _ int) corev1.Taint { return t.taint() })
}

// A value is a YAML scalar with its line number.
type value struct {
	text string
	line int
}

func (v *value) UnmarshalYAML(node *yaml.Node) error {
	v.line = node.Line
	return node.Decode(&v.text)
}
