package doc

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/base/textio"
)

const notYAML = "this is not valid YAML: "

// syntaxProblem explains the parser's error. The parser stops where it can go no further, which is often lines after the slip.
func syntaxProblem(err error, text string) *Problem {
	bad, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Problem{Message: notYAML + err.Error()}
	}
	lines := strings.Split(text, "\n")
	p := &Problem{Line: bad.Mark.Line, Column: bad.Mark.Column, Message: notYAML + bad.Message}
	line := from(lines, p.Line, 1)
	switch indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]; {
	case strings.Trim(indent, " ") != "" || strings.Contains(bad.Message, "tab character"):
		p.Message += "; indent with plain spaces, not tabs or no-break spaces"
	case strings.HasPrefix(line, "```"):
		p.Message += "; remove the Markdown fence around it"
	case strings.Contains(text, ":\u00a0"):
		p.Message += "; a colon is followed by a no-break space; retype it as a plain one"
	case strings.Contains(bad.Message, "anchor") || strings.Contains(bad.ContextMsg, "alias"):
		p.Message += `; put a pattern that starts with * in quotes, as in "*.example.com"`
	default:
		return findSlip(bad, lines, len(text))
	}
	return p
}

// from returns the rest of a line, or "" if there is no such place.
func from(lines []string, line, column int) string {
	if line < 1 || line > len(lines) || column < 1 {
		return ""
	}
	runes := []rune(lines[line-1])
	return string(runes[min(column-1, len(runes)):])
}

func findSlip(bad *yaml.LoadError, lines []string, size int) *Problem {
	stop, start := bad.Mark, bad.ContextMark // start is where the thing that was being read began, if that is known.
	for _, at := range []yaml.Mark{start, stop} {
		rest := from(lines, at.Line, at.Column)
		if fix := suggest.Comparison(rest); fix != "" && rest[0] == '>' {
			return &Problem{Line: at.Line, Column: at.Column, Message: notYAML + "> starts a folded text; " + fix}
		}
	}
	if p := bestRepair(lines, size, bad); p != nil {
		return p
	}
	at, message := stop, bad.Message+"; check the indentation, and quote text that holds a colon, a # or a bracket"
	switch {
	case strings.Contains(bad.ContextMsg, "flow") && start.Line == stop.Line:
		message = bad.Message + "; put a comma between entries, a nested map in { }, and text that holds a colon or a bracket in quotes"
	case strings.HasPrefix(bad.Message, "mapping values"):
		message = bad.Message + "; check the indentation, and put a nested map in { }, and text that holds a colon in quotes"
	case start.Line == 0 || start.Line == stop.Line:
	case strings.Contains(bad.ContextMsg, "simple key"):
		at, message = start, "a colon is missing on this line; write key: value"
	case strings.Contains(bad.ContextMsg, "flow") || strings.Contains(bad.ContextMsg, "quoted"):
		at, message = start, fmt.Sprintf("what opens here is not closed, or a comma is missing, by line %d", stop.Line)
	default:
		message = fmt.Sprintf("%s; check the indentation, quotes and brackets from line %d on", bad.Message, start.Line)
	}
	return &Problem{Line: at.Line, Column: at.Column, Message: notYAML + message}
}

// A repair is a guess at what one line should have been. It serves to find a slip, and is never loaded.
type repair struct {
	// index is the line's, and offset that of the slip in it.
	index, offset int
	line, advice  string
}

// Each repair is tried by parsing the file again. These bound that work.
const (
	maxRepairs  = 100
	maxReparsed = 1 << 20 // bytes
)

// bestRepair reports the slip whose repair takes the parser furthest past the line that it stopped at, or returns nil.
func bestRepair(lines []string, size int, bad *yaml.LoadError) (best *Problem) {
	furthest := bad.Mark.Line
	for _, r := range repairs(lines[:min(furthest, len(lines))], bad, min(maxRepairs, maxReparsed/size)) {
		repaired := slices.Clone(lines)
		repaired[r.index] = r.line
		if reached := reach(strings.Join(repaired, "\n")); reached > furthest {
			furthest = reached
			best = &Problem{Line: r.index + 1, Column: utf8.RuneCountInString(lines[r.index][:r.offset]) + 1, Message: notYAML + r.advice}
		}
		if furthest == math.MaxInt {
			break
		}
	}
	return best
}

// reach returns the line at which the parser stops, or that of the bracket which it stops inside, or math.MaxInt if it gets to the end.
func reach(text string) int {
	dec := yaml.NewDecoder(strings.NewReader(text))
	var err error
	for err == nil {
		err = dec.Decode(new(yaml.Node))
	}
	bad, ok := errors.AsType[*yaml.LoadError](err)
	switch {
	case !ok:
		return math.MaxInt
	case strings.Contains(bad.ContextMsg, "flow"):
		return bad.ContextMark.Line
	}
	return bad.Mark.Line
}

// repairs lists up to limit guesses for lines that end where the parser stopped, the likeliest first.
func repairs(lines []string, bad *yaml.LoadError, limit int) (all []repair) {
	var last []int // the last lines that say something, from the end
	for i, line := range slices.Backward(lines) {
		line = strings.TrimRight(line, " \r")
		if text := strings.TrimLeft(line, " "); text == "" || text[0] == '#' {
			continue
		}
		if len(all) >= limit {
			break
		}
		last = append(last, i)
		for _, guess := range []func(string) repair{missingSpace, missingColon, missingEnd} {
			if r := guess(line); r.advice != "" {
				r.index = i
				all = append(all, r)
			}
		}
	}
	// Wrong indentation stops the parser at the start of a line, or at its first colon.
	line := from(lines, bad.Mark.Line, 1)
	passed := strings.TrimSuffix(line, from(lines, bad.Mark.Line, bad.Mark.Column))
	for _, i := range last[:min(len(last), 2)] {
		if strings.Contains(bad.ContextMsg, "flow") {
			text := strings.TrimRight(lines[i], " \r")
			all = append(all, repair{i, len(text), text + ",", "a comma is missing at the end of this line"})
		} else if !strings.Contains(passed, ":") {
			all = append(all, indents(lines[i], i)...)
		}
	}
	return all[:min(len(all), limit)]
}

// entry splits a line into its indentation and dashes, a key, what stands where the colon should, and the rest.
var entry = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^( *(?:- +)*)("[^"]*"|'[^']*'|[-\w.*/$]+)( *[:=;：] *| +|$)(.*)`)
})

func missingColon(line string) repair {
	m := entry().FindStringSubmatch(line)
	if m == nil || m[2] == "-" || strings.Contains(m[3], ":") {
		return repair{}
	}
	key := textio.Clip(masked(strings.Trim(m[2], `"'`)), 80)
	return repair{offset: len(m[1]), line: m[1] + m[2] + ": " + m[4], advice: fmt.Sprintf("a colon is missing after %q", key)}
}

func missingSpace(line string) repair {
	switch m := entry().FindStringSubmatch(line); {
	case m == nil:
	case m[2][0] == '-' && strings.Trim(m[2], "-") != "":
		return repair{offset: len(m[1]), line: m[1] + "- " + line[len(m[1])+1:], advice: "a space is missing after the dash"}
	case strings.HasSuffix(m[3], ":") && m[4] != "":
		return repair{offset: len(m[1]), line: m[1] + m[2] + ": " + m[4], advice: "a space is missing after the colon"}
	}
	return repair{}
}

// missingEnd closes the quotes and brackets that a line leaves open.
func missingEnd(line string) repair {
	const openers, closers = `[{"'`, `]}"'`
	var open []int
	closer := func(at int) byte { return closers[strings.IndexByte(openers, line[at])] }
	end := len(line)
	for i := 0; i < end; i++ {
		var awaited byte
		if len(open) > 0 {
			awaited = closer(open[len(open)-1])
		}
		startsWord := i == 0 || strings.IndexByte(" [{,:", line[i-1]) >= 0
		switch c := line[i]; {
		case c == awaited && len(open) > 0:
			open = open[:len(open)-1]
		case c == '\\' && awaited == '"':
			i++
		case awaited == '"' || awaited == '\'' || !startsWord:
		case c == '#':
			end = i
		case strings.IndexByte(openers, c) >= 0:
			open = append(open, i)
		}
	}
	if len(open) == 0 {
		return repair{}
	}
	closed := []byte(line[:end])
	for _, at := range slices.Backward(open) {
		closed = append(closed, closer(at))
	}
	at := open[len(open)-1]
	advice := fmt.Sprintf("this %c is not closed; add the %c that ends it", line[at], closer(at))
	return repair{offset: at, line: string(closed), advice: advice}
}

// indents moves a line a little to either side.
func indents(line string, index int) (all []repair) {
	const advice = "this line is out of step with its neighbours; check its indentation, and that each entry of a list starts with a dash"
	text := strings.TrimLeft(line, " ")
	indent := len(line) - len(text)
	for _, by := range []int{-1, 1, -2, 2, -3, 3, -4, 4} {
		if indent+by >= 0 {
			all = append(all, repair{index, indent, strings.Repeat(" ", indent+by) + text, advice})
		}
	}
	return all
}
