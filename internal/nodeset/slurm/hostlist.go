package slurm

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/slipway-sh/slipway/internal/text"
)

const maxHosts = 1 << 18

var (
	hostPattern = regexp.MustCompile(`(?:[^,\[\]]|\[[^\[\]]*\])+`)
	errTooMany  = fmt.Errorf("it has over %d hosts", maxHosts)
)

// Expand returns the names in a host list, such as "login,gpu[01-03,07]".
func Expand(list string) (hosts []string, err error) {
	if strings.Trim(hostPattern.ReplaceAllString(list, ""), ",") != "" {
		err = errors.New("its brackets do not match")
	}
	for _, pattern := range hostPattern.FindAllString(list, -1) {
		if err == nil {
			hosts, err = expand(hosts, "", pattern)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("host list %q: %w", text.Truncate(list, 64), err)
	}
	return hosts, nil
}

func expand(hosts []string, done, rest string) ([]string, error) {
	prefix, rest, ranged := strings.Cut(rest, "[")
	switch {
	case len(hosts) >= maxHosts:
		return nil, errTooMany
	case !ranged:
		return append(hosts, done+prefix), nil
	}
	ranges, rest, _ := strings.Cut(rest, "]")
	for span := range strings.SplitSeq(ranges, ",") {
		from, to, both := strings.Cut(span, "-")
		if !both {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 63)
		last, err2 := strconv.ParseUint(to, 10, 63)
		if err1 != nil || err2 != nil || first > last {
			return nil, fmt.Errorf("%q is no range", text.Truncate(span, 32))
		}
		for n, err := first, error(nil); n <= last; n++ {
			if hosts, err = expand(hosts, fmt.Sprintf("%s%s%0*d", done, prefix, len(from), n), rest); err != nil {
				return nil, err
			}
		}
	}
	return hosts, nil
}
