package lint

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v4"
)

// A lineError is a mistake in a file that keeps lint from reading it.
type lineError struct {
	line  int
	cause string
}

func errorAt(line int, format string, args ...any) lineError {
	return lineError{line: line, cause: fmt.Sprintf(format, args...)}
}

func (e lineError) Error() string {
	return fmt.Sprintf("%d: %s", e.line, e.cause)
}

// locate formats an error as FILE:LINE: CAUSE, or as FILE: CAUSE if the line is unknown.
func locate(file string, err error) error {
	if failure, ok := errors.AsType[*yaml.LoadError](err); ok {
		err = describe(failure)
	}
	if located, ok := errors.AsType[lineError](err); ok {
		return fmt.Errorf("%s:%w", file, located)
	}
	return fmt.Errorf("%s: %w", file, err)
}

var wrongType = regexp.MustCompile("^cannot construct !!(\\w+)( `.*`)? into (\\[\\]|string)?.*")

// describe rewords the YAML library's error for someone who writes manifests.
func describe(failure *yaml.LoadError) lineError {
	line := max(failure.Mark.Line, 1)
	switch match := wrongType.FindStringSubmatch(failure.Message); {
	case match != nil:
		words := map[string]string{"seq": "a list", "[]": "a list", "map": "a mapping", "": "a mapping", "string": "a single value"}
		return errorAt(line, "found %s%s where %s belongs", cmp.Or(words[match[1]], "the value"), match[2], words[match[3]])
	case failure.Stage == yaml.ParserStage:
		return errorAt(line, "%s; check the indentation and the brackets", failure.Message)
	case failure.Stage == yaml.ScannerStage:
		// An unclosed quote is noticed at the end of the file, but the mistake is where it opens.
		line = cmp.Or(failure.ContextMark.Line, line)
	}
	return errorAt(line, "%s", failure.Message)
}
