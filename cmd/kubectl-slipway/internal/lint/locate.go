package lint

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

var (
	badNesting = regexp.MustCompile(`^yaml: line (\d+): (did not find expected (?:key|node content|'-' indicator|',' or .*))$`)
	linePrefix = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)
	wrongType  = regexp.MustCompile("^cannot unmarshal !!(\\w+)( `.*`)? into (\\[\\]|string)?.*")
)

// locate words an error as FILE:LINE: CAUSE. The parser names no line when it is the first.
func locate(name string, err error) error {
	message := err.Error()
	if mistyped, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = mistyped.Errors[0]
	}
	prefix := linePrefix.FindStringSubmatch(message)
	cause := message[len(prefix[0]):]
	if m := wrongType.FindStringSubmatch(cause); m != nil {
		words := map[string]string{"seq": "a list", "[]": "a list", "map": "a mapping", "": "a mapping", "string": "a single value"}
		cause = fmt.Sprintf("found %s%s where %s belongs", cmp.Or(words[m[1]], "the value"), m[2], words[m[3]])
	}
	if strings.HasPrefix(cause, "unknown anchor") {
		return fmt.Errorf("%s: %s", name, cause)
	}
	return fmt.Errorf("%s:%s: %s", name, cmp.Or(prefix[1], "1"), cause)
}

// pinpoint moves an error of nesting to its own line. The parser names the start of the
// enclosing block, and its previous version the line before the right one.
func pinpoint(content []byte, err error) error {
	documents, second := yamlv2.NewDecoder(bytes.NewReader(content)), error(nil)
	for second == nil {
		second = documents.Decode(&unread{})
	}
	if m := badNesting.FindStringSubmatch(second.Error()); m != nil {
		before, _ := strconv.Atoi(m[1])
		return fmt.Errorf("line %d: %s; check the indentation and the brackets", before+1, m[2])
	}
	return err
}

// unread takes any document.
type unread struct{}

func (*unread) UnmarshalYAML(func(any) error) error { return nil }
