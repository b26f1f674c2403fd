package detect

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Redact returns text with each secret and PII span replaced by "[REDACTED:kind]".
// Other findings are ignored: an injection is a reason to stop, not something to rewrite.
//
// Overlapping spans become one mask, named after the span that starts first. Findings
// may come in any order. A span is cut to the text and widened to whole characters.
func Redact(text string, findings []Finding) string {
	spans := maskable(text, findings)
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	done := 0
	for _, f := range spans {
		if f.Start >= done {
			out.WriteString(text[done:f.Start])
			out.WriteString("[REDACTED:")
			out.WriteString(f.Kind)
			out.WriteByte(']')
		}
		done = max(done, f.End)
	}
	out.WriteString(text[done:])
	return out.String()
}

// maskable returns the findings that Redact masks, sorted and fitted to text.
func maskable(text string, findings []Finding) []Finding {
	var spans []Finding
	for _, f := range findings {
		f.Start, f.End = max(f.Start, 0), min(f.End, len(text))
		if f.Category != Secret && f.Category != PII || f.Start >= f.End {
			continue
		}
		f.Start, _ = charAround(text, f.Start)
		_, f.End = charAround(text, f.End-1)
		spans = append(spans, f)
	}
	slices.SortFunc(spans, byPlace)
	return spans
}

// charAround returns the span of the character that holds byte i. An invalid byte stands alone.
func charAround(text string, i int) (start, end int) {
	for start = i; start >= max(0, i-utf8.UTFMax+1); start-- {
		if _, size := utf8.DecodeRuneInString(text[start:]); size > 1 && start+size > i {
			return start, start + size
		}
	}
	return i, i + 1
}

// byPlace orders findings by Start, then the longest first. The kind breaks ties, so
// that the order never depends on that of the input.
func byPlace(a, b Finding) int {
	if a.Start != b.Start {
		return cmp.Compare(a.Start, b.Start)
	}
	return cmp.Or(cmp.Compare(b.End, a.End), cmp.Compare(a.Kind, b.Kind))
}
