package guard

import (
	"errors"
	"io"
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

// readJSON returns a list of the values in a text, and the places of its tokens, which are nil unless it is nothing but JSON. It takes
// all that some parser would: several values in a row, repeated keys and half a character. Such a flaw must hide no key.
func readJSON(text string) (values jsonv.Value, tokens []token) {
	start := len(text) - len(strings.TrimLeft(text, "\ufeff \t\r\n"))
	if start == len(text) || !strings.ContainsAny(text[start:start+1], `{["`) {
		return values, nil
	}
	in := jsontext.NewDecoder(strings.NewReader(text[start:]), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	tokens = []token{}
	open := [][]jsonv.Value{nil} // what each enclosing list or object has so far
	for {
		var v jsonv.Value
		var literal jsontext.Value
		var err error
		kind := in.PeekKind()
		if kind == '"' || kind == '0' {
			literal, err = in.ReadValue()
		} else {
			_, err = in.ReadToken()
		}
		if errors.Is(err, io.EOF) {
			return jsonv.NewArray(open[0]), tokens
		} else if err != nil {
			return values, nil
		}
		end := start + int(in.InputOffset())
		switch kind {
		case '{', '[':
			open = append(open, nil)
			continue
		case '}':
			v, open = objectOf(open[len(open)-1]), open[:len(open)-1]
		case ']':
			v, open = jsonv.NewArray(open[len(open)-1]), open[:len(open)-1]
		case '"':
			value, _ := jsontext.AppendUnquote(nil, literal) // Half a character becomes U+FFFD.
			v, tokens = jsonv.NewString(string(value)), append(tokens, token{Span: Span{end - len(literal) + 1, end - 1}})
		case '0':
			v, tokens = jsonv.Value{Kind: jsonv.Number, Text: string(literal)}, append(tokens, token{Span{end - len(literal), end}, true})
		}
		open[len(open)-1] = append(open[len(open)-1], v)
	}
}

func objectOf(members []jsonv.Value) jsonv.Value {
	var keys []string
	var items []jsonv.Value
	for pair := range slices.Chunk(members, 2) {
		keys, items = append(keys, pair[0].Text), append(items, pair[1])
	}
	return jsonv.NewObject(keys, items)
}

// scanFields scans a result that is JSON as it would a call's arguments, where a key can show a value to be a secret and an
// escape hides nothing. It returns findings by their places in the text. known are those that the text has already.
func (p *Policy) scanFields(text string, v jsonv.Value, tokens []token, known []intent.Finding, ask func([]*call.Hit)) []intent.Finding {
	c := &call.Call{Args: v}
	hits := c.Texts(c.ScanResult())
	secrets := slices.DeleteFunc(slices.Clone(known), func(f intent.Finding) bool { return f.Category != detect.Secret })
	call.SortFindings(secrets)
	var sent []*call.Hit
	for i := range hits {
		hit := &hits[i]
		hit.Findings = p.matchPatterns(hit.Text, hit.Findings)
		for len(secrets) > 0 && secrets[0].End <= tokens[i].Start {
			secrets = secrets[1:]
		}
		// A secret that lies across several strings is found in none of them, so those are not sent.
		isPart := len(secrets) > 0 && secrets[0].Start < tokens[i].End && (secrets[0].Start < tokens[i].Start || secrets[0].End > tokens[i].End)
		if !hit.IsKey && hit.Text != "" && !isPart {
			sent = append(sent, hit)
		}
	}
	ask(sent)
	for i, hit := range hits {
		if hit.Findings == nil {
			continue
		}
		written := offsets(text[tokens[i].Start:tokens[i].End])
		for _, f := range hit.Findings {
			f.Start, f.End = tokens[i].Start+written[f.Start], tokens[i].Start+written[f.End]
			known = append(known, f)
		}
	}
	return known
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
	isHalf := func(escape, digits string) bool {
		return len(escape) >= unicodeEscape && strings.EqualFold(escape[:3], `\ud`) && strings.ContainsAny(escape[3:4], digits)
	}
	switch {
	case text[1] != 'u':
		return 2
	case isHalf(text, "89abAB") && isHalf(text[unicodeEscape:], "cdefCDEF"):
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
