package guard

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
)

// A token is the place of a key, a string or a number in a JSON text. That of a string leaves out its quotes.
type token struct {
	Span
	isNumber bool
}

// addFieldFindings scans a result that is JSON as it would a call's arguments, where a key can show a value to be a secret
// and an escape hides nothing. It returns the text's tokens, or nil if it is not JSON.
func (s *Screening) addFieldFindings(p *Policy, text string) (tokens []token) {
	v, err := jsonv.Parse([]byte(text), p.Limits.Depth)
	if err != nil || v.Kind == jsonv.Number {
		return nil
	}
	for in := jsontext.NewDecoder(strings.NewReader(text)); ; {
		if kind := in.PeekKind(); kind != '"' && kind != '0' {
			if _, err := in.ReadToken(); err != nil {
				break
			}
			continue
		}
		literal, _ := in.ReadValue() // The text has been parsed.
		end := int(in.InputOffset())
		if literal[0] == '"' {
			tokens = append(tokens, token{Span: Span{end - len(literal) + 1, end - 1}})
		} else {
			tokens = append(tokens, token{Span{end - len(literal), end}, true})
		}
	}
	c := &call.Call{Args: jsonv.NewArray([]jsonv.Value{v})}
	for i, hit := range c.Texts(c.Scan()) {
		found := p.matchPatterns(hit.Text, hit.Findings)
		if found == nil {
			continue
		}
		written := offsets(text[tokens[i].Start:tokens[i].End])
		for _, f := range found {
			f.Start, f.End, f.Field = tokens[i].Start+written[f.Start], tokens[i].Start+written[f.End], "text"
			s.Findings = append(s.Findings, f)
		}
	}
	return tokens
}

// offsets returns, for each byte of a JSON string's value and for its end, where that is written between the quotes.
func offsets(written string) (at []int) {
	for i := 0; i < len(written); {
		width, size := 1, 1
		if written[i] == '\\' {
			width = escapeWidth(written[i:])
			value, _ := jsontext.AppendUnquote(nil, `"`+written[i:i+width]+`"`)
			size = len(value)
		}
		at = append(at, slices.Repeat([]int{i}, size)...)
		i += width
	}
	return append(at, len(written))
}

// escapeWidth counts the two halves of a surrogate pair as one escape.
func escapeWidth(text string) int {
	const unicodeEscape = len(`\u0000`)
	switch {
	case text[1] != 'u':
		return 2
	case strings.ContainsAny(text[2:3], "dD") && strings.ContainsAny(text[3:4], "89abAB"):
		return 2 * unicodeEscape
	}
	return unicodeEscape
}

// maskText masks findings, which are in order. With the text's tokens it keeps JSON valid, and laid out as it was:
// a mask stays within each string that it covers, and takes the place of a whole number.
func maskText(text string, found []intent.Finding, tokens []token) string {
	if tokens == nil {
		return detect.Redact(text, found)
	}
	var out strings.Builder
	var open []intent.Finding // those that have begun, and not ended before this token
	done := 0
	for _, t := range tokens {
		for ; len(found) > 0 && found[0].Start < t.End; found = found[1:] {
			open = append(open, found[0])
		}
		open = slices.DeleteFunc(open, func(f intent.Finding) bool { return f.End <= t.Start })
		if len(open) == 0 {
			continue
		}
		out.WriteString(text[done:t.Start])
		if t.isNumber {
			out.WriteString(`"` + maskStart + open[0].Kind + `]"`)
		} else {
			out.WriteString(maskString(text[t.Start:t.End], t.Start, open))
		}
		done = t.End
	}
	return out.String() + text[done:]
}

// maskString widens each mask to whole escapes. start is the string's place in the text that the findings are of.
func maskString(written string, start int, found []intent.Finding) string {
	edges := offsets(written)
	within := make([]intent.Finding, len(found))
	for i, f := range found {
		first, exact := slices.BinarySearch(edges, max(f.Start-start, 0))
		if !exact {
			first--
		}
		last, _ := slices.BinarySearch(edges, min(f.End-start, len(written)))
		f.Start, f.End = edges[first], edges[last]
		within[i] = f
	}
	return detect.Redact(written, within)
}
