// Package pattern compiles users' regular expressions within a bound on memory and time. Length alone
// is no bound, since a{1000} is a thousand steps and \pL hundreds of ranges.
package pattern

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bridle/bridle/intent"
)

// A Set holds the patterns of one file. It is not safe for concurrent use.
type Set struct {
	limits   intent.Limits
	compiled map[string]*regexp.Regexp
	size     int
}

// NewSet returns an empty set.
func NewSet(limits intent.Limits) *Set {
	return &Set{limits: limits, compiled: map[string]*regexp.Regexp{}}
}

// Compile adds a pattern to the set, unless it is there.
func (s *Set) Compile(text string) (*regexp.Regexp, error) {
	if re := s.compiled[text]; re != nil {
		return re, nil
	}
	limit := maxSize(s.limits)
	if s.size <= limit { // Parsing is slow too.
		size, err := Size(text, s.limits)
		if err != nil {
			return nil, err
		}
		s.size += size
	}
	if s.size > limit {
		return nil, fmt.Errorf("with their repeats and classes written out, the file's patterns are longer than the limit of %d; "+
			"use fewer or smaller counts, as in {1,100}", limit)
	}
	re, err := regexp.Compile(text)
	s.compiled[text] = re
	return re, err
}

func maxSize(limits intent.Limits) int {
	return max(limits.Bytes, intent.Limits{}.OrDefault().Bytes) / 4
}

// Size checks a pattern, and returns at least the number of steps that it compiles to.
// One that is slow to read counts as more, and is not read if no file could hold it.
func Size(text string, limits intent.Limits) (int, error) {
	if len(text) > limits.ExprLength {
		return 0, fmt.Errorf("the pattern is longer than the limit of %d bytes", limits.ExprLength)
	}
	cost := parseCost(text)
	if cost > maxSize(limits) {
		return cost, nil
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return 0, fmt.Errorf("%w; patterns are RE2, which has no lookaround or backreferences", err)
	}
	return max(size(tree), cost), nil
}

var ignoresCase = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(\?[msU]*i`) })

// parseCost bounds, in steps, the parser's work on classes, which may merge into very little.
// It copies a table for each \p, and to ignore case it visits each character of a range.
func parseCost(text string) int {
	n := 512 * (strings.Count(text, `\p`) + strings.Count(text, `\P`))
	if !ignoresCase().MatchString(text) {
		return n
	}
	const lastWithCase = 0x1ffff
	for _, rest := range strings.Split(text, "-")[1:] {
		end, width := utf8.DecodeRuneInString(rest)
		if digits, ok := strings.CutPrefix(rest, `\x{`); ok {
			_, _ = fmt.Sscanf(digits, "%x", &end) // The parser refuses what this cannot read.
		}
		if width > 0 {
			n += int(min(end, lastWithCase)) / 8
		}
	}
	return n
}

// size cannot overflow, since the parser keeps the product of nested counts within 1,000.
func size(re *syntax.Regexp) int {
	n := 0
	for _, sub := range re.Sub {
		n += size(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass: // A step takes the memory of about eight ranges.
		return 1 + len(re.Rune)/16
	case syntax.OpRepeat:
		return 1 + (n+1)*max(re.Min, re.Max, 1)
	case syntax.OpConcat:
		return n
	}
	return n + 1 + len(re.Sub)
}
