package docs

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"sigs.k8s.io/yaml"

	"github.com/slipway-sh/slipway/test/framework/expect"
)

// schema is the part of a JSON schema that says which keys an object may have.
type schema struct {
	Ref         string            `json:"$ref"`
	Properties  map[string]schema `json:"properties"`
	Definitions map[string]schema `json:"definitions"`
}

// Defaults are compared as JSON, so the page may write them in any YAML style.
func TestValuesPageHasEachValueWithItsDefault(t *testing.T) {
	var root schema
	expect.NoError(t, json.Unmarshal(readFile(t, "charts/slipway/values.schema.json"), &root))
	defaults, err := yaml.YAMLToJSON(readFile(t, "charts/slipway/values.yaml"))
	expect.NoError(t, err)

	var documented []setting
	for _, r := range tableRows(t, "docs/values.md", "Value") {
		if r.Default != "" {
			encoded, err := yaml.YAMLToJSON([]byte(r.Default))
			expect.NoError(t, err)
			r.Default = string(encoded)
		}
		documented = append(documented, r.setting)
	}
	expect.Equal(t, "values in docs/values.md", sortedByName(documented), sortedByName(chartValues(t, root.Definitions, "", root, defaults)))
}

// chartValues returns each value at or below name that the schema allows or that has a default.
func chartValues(t *testing.T, definitions map[string]schema, name string, allowed schema, defaults json.RawMessage) []setting {
	t.Helper()
	// These two are Kubernetes types, and the page gives each a single row.
	if ref := strings.TrimPrefix(allowed.Ref, "#/definitions/"); ref != "" && ref != "affinity" && ref != "resources" {
		allowed = definitions[ref]
	}
	if len(allowed.Properties) == 0 {
		if slices.Contains([]string{`""`, "[]", "{}"}, string(defaults)) {
			defaults = nil
		}
		return []setting{{Name: name, Default: string(defaults)}}
	}
	var members map[string]json.RawMessage
	if defaults != nil {
		expect.NoError(t, json.Unmarshal(defaults, &members))
	}
	var values []setting
	for _, key := range lo.Union(lo.Keys(allowed.Properties), lo.Keys(members)) {
		member := strings.TrimPrefix(name+"."+key, ".")
		values = append(values, chartValues(t, definitions, member, allowed.Properties[key], members[key])...)
	}
	return values
}
