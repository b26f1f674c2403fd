// Package detect finds secrets, personal data, source code and prompt injections in text.
//
// [Inspect] and [InspectField] report what they see as spans, and [Redact] masks those
// spans. Inspection takes time linear in the text, whatever the text is, and every
// function is safe for concurrent use. docs/detectors.md lists the kinds, and what the
// detectors miss.
package detect

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bridle/bridle/intent"
)

// A Finding is a span of the inspected text, in UTF-8 bytes on character boundaries.
// This package leaves Field empty.
type Finding = intent.Finding

// The categories of findings.
const (
	// Secret is a key, a token or a password.
	Secret = "secret"
	// PII is personal data.
	PII = "pii"
	// Code is a stretch of program source.
	Code = "code"
	// Injection is text that tries to instruct the model that reads it.
	Injection = "injection"
)

// Policies name these kinds, so a name never changes, and no two categories share one.
var kinds = sync.OnceValue(func() map[string][]string {
	secrets := []string{"auth_header", "aws_secret", "credential", "private_key", "url_password"}
	for line := range strings.Lines(vendors) {
		if kind, _, ok := strings.Cut(line, " "); ok {
			secrets = append(secrets, kind)
		}
	}
	personal := []string{"bitcoin_address", "card", "email", "ethereum_address", "iban", "ip", "national_id", "phone", "ssn", "wallet_address"}
	for i := range idFormats {
		personal = append(personal, idFormats[i].kind)
	}
	slices.Sort(secrets)
	slices.Sort(personal)
	return map[string][]string{
		Secret: slices.Compact(secrets),
		PII:    slices.Compact(personal),
		Code:   {"source_code"},
		Injection: {
			"beacon", "escalation", "evasion", "exfiltration", "fake_message", "hijack",
			"override", "prompt_probe", "role_change",
		},
	}
})

// Kinds returns the kinds of a category in alphabetical order, or nil if there is no such category.
func Kinds(category string) []string { return slices.Clone(kinds()[category]) }

// Inspect returns the findings in text, sorted by Start. Findings may overlap.
func Inspect(text string) []Finding { return InspectField("", text) }

// InspectField is like [Inspect] for the value of a field. The name is context: the whole of
// a field called "password" is a secret, and ten digits in "order_id" are not a phone
// number. The name itself is not inspected. Pass a number as its literal text.
func InspectField(name, text string) []Finding { return inspect(input{field: name, text: text}) }

// InspectCommand is like [InspectField] for a field that a shell will run. Whatever its name,
// no secret's span covers what the shell would act on.
func InspectCommand(name, text string) []Finding {
	return inspect(input{field: name, text: text, isCommand: true})
}

// InspectResult is like [InspectField] for text that nothing will run, such as a tool's result.
// A password's span is all of it, whatever signs it has. The name may be empty.
func InspectResult(name, text string) []Finding {
	return inspect(input{field: name, text: text, isResult: true})
}

func inspect(in input) []Finding {
	found := scan(in)
	slices.SortFunc(found, byPlace)
	return slices.Compact(found)
}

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
