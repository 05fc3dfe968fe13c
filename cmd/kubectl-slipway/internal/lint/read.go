package lint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/slipway-sh/slipway/internal/text"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

// MaxFileBytes is the size of the largest file that is read.
const MaxFileBytes = 8 << 20

// maxListDepth limits the nesting of Lists. It stops the recursion when a List contains itself through a YAML alias.
const maxListDepth = 4

// Read adds the objects in a YAML or JSON file to the inventory. It skips the kinds that no check uses.
func (inv *Inventory) Read(name string, file io.Reader) error {
	raw, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(raw) > MaxFileBytes {
		return fmt.Errorf("%s: it is over the limit of %d MiB; split it, or lint the cluster", name, MaxFileBytes>>20)
	}
	if err := inv.parse(name, text.Decode(raw)); err != nil {
		return locate(name, err)
	}
	return nil
}

func (inv *Inventory) parse(name string, content []byte) error {
	if at := bytes.IndexFunc(content, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) }); at >= 0 {
		return errorAt(lineAt(content, at), "it has the control character %q, so this is no YAML or JSON file", content[at])
	}
	for _, part := range splitJSON(content) {
		documents := yaml.NewDecoder(bytes.NewReader(part))
		for {
			var document yaml.Node
			err := documents.Decode(&document)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return err
			}
			if err := inv.add(name, document.Content[0], "", 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func lineAt(content []byte, offset int) int {
	return 1 + bytes.Count(content[:offset], []byte("\n"))
}

// splitJSON splits a stream of JSON objects, which jq prints but YAML does not allow, into one part for each object.
// Each part is padded with newlines to keep its line numbers. Content that is not JSON is returned as a single part.
func splitJSON(content []byte) (parts [][]byte) {
	values := json.NewDecoder(bytes.NewReader(content))
	for values.More() {
		var part json.RawMessage
		start := int(values.InputOffset())
		if values.Decode(&part) != nil {
			return [][]byte{content}
		}
		whole := bytes.ReplaceAll(content[start:values.InputOffset()], []byte("\t"), []byte(" "))
		whole = jsonEscape.ReplaceAllFunc(whole, escapeForYAML)
		parts = append(parts, append(bytes.Repeat([]byte("\n"), lineAt(content, start)-1), whole...))
	}
	if len(bytes.TrimSpace(content[values.InputOffset():])) > 0 {
		return [][]byte{content}
	}
	return parts
}

var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// escapeForYAML decodes the two JSON escapes that the YAML parser does not support: \/ and surrogate pairs.
func escapeForYAML(escape []byte) []byte {
	var plain string
	if (escape[1] == '/' || len(escape) > 2) && json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &plain) == nil {
		return []byte(plain)
	}
	return escape
}

// add adds an object, or each item of a list, to the inventory. listed is the item kind of the enclosing typed list,
// such as NodePool for a NodePoolList. It is used for an item that has no kind.
func (inv *Inventory) add(file string, node *yaml.Node, listed string, depth int) error {
	var head struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string
		Items      yaml.Node
	}
	switch node = cmp.Or(node.Alias, node); {
	case node.Tag == "!!null" || node.IsZero():
		return nil
	case depth > maxListDepth:
		return errorAt(node.Line, "lists are nested too deeply")
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			if err := inv.add(file, item, listed, depth+1); err != nil {
				return err
			}
		}
		return nil
	case node.Kind != yaml.MappingNode:
		return errorAt(node.Line, "%q is no Kubernetes object", text.Truncate(node.Value, 40))
	}
	if err := node.Decode(&head); err != nil {
		return err
	}
	group, _, _ := strings.Cut(head.APIVersion, "/")
	switch kind := cmp.Or(head.Kind, listed); {
	case strings.HasSuffix(head.Kind, "List"):
		return inv.add(file, &head.Items, strings.TrimSuffix(head.Kind, "List"), depth+1)
	case kind == "NodePool" && (group == "karpenter.sh" || group == ""):
		pool := Pool{file: file}
		if err := node.Decode(&pool); err != nil {
			return err
		}
		inv.Pools = append(inv.Pools, pool)
	case kind == "ReadinessGate" && group == v1alpha1.Group:
		return appendTyped(&inv.Gates, node)
	case kind == "DaemonSet" && (group == "apps" || group == ""):
		return appendTyped(&inv.Daemons, node)
	case kind == "Node" && (group == "v1" || group == ""):
		return appendTyped(&inv.Nodes, node)
	case kind == "NodeClaim" && group == "karpenter.sh":
		return appendTyped(&inv.Claims, node)
	}
	return nil
}

// appendTyped decodes the YAML node into a T and appends it. It converts through JSON, because Kubernetes types
// have only JSON field tags.
func appendTyped[T any](objects *[]T, node *yaml.Node) error {
	var fields map[string]any
	if err := node.Decode(&fields); err != nil {
		return err
	}
	var object T
	encoded, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(encoded, &object)
	}
	// Ignore a mistyped boolean, because kubectl accepts yes and no. No check reads a boolean, and json.Unmarshal still
	// fills in the other fields.
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Type.Kind() == reflect.Bool {
		err = nil
	}
	if err != nil {
		return errorAt(node.Line, "in the object that begins here: %s", err)
	}
	*objects = append(*objects, object)
	return nil
}
