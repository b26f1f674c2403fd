package call

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

const (
	marker = "[SECRET:"
	// escaped stands for a marker that the call itself wrote, which could otherwise pass
	// for a concealed secret and so for another call.
	escaped = marker + "]"
)

// Conceal returns c as it may be stored and shown: each secret is "[SECRET:kind:mac]", so
// calls that differ in a secret still differ. The hits are all those of c.Scan; a waived
// secret is a secret still.
func (c *Call) Conceal(hits []Hit, mac func(secret string) string) *Call {
	return c.rewrite(func(ordinal int, _ string, _ []jsonv.Step, text string, _ bool) string {
		var found []detect.Finding
		if len(hits) > 0 && hits[0].ordinal == ordinal {
			found, hits = hits[0].Findings, hits[1:]
		}
		return conceal(text, found, mac)
	})
}

func conceal(text string, found []detect.Finding, mac func(string) string) string {
	var out strings.Builder
	done := 0
	for _, f := range found {
		if f.Category != detect.Secret || f.End <= done {
			continue
		}
		start := max(f.Start, done)
		out.WriteString(strings.ReplaceAll(text[done:start], marker, escaped))
		out.WriteString(marker + f.Kind + ":" + mac(text[start:f.End]) + "]")
		done = f.End
	}
	return out.String() + strings.ReplaceAll(text[done:], marker, escaped)
}

// Label returns free text, such as an intent's id, with its secrets masked so that it can
// be echoed or recorded.
func Label(text string) string {
	if text == "" {
		return ""
	}
	found := slices.DeleteFunc(detect.Inspect(text), func(f detect.Finding) bool { return f.Category != detect.Secret })
	return detect.Redact(text, found)
}

// Note fits free text for the log, which keeps it for good. It masks secrets and card numbers.
func Note(text string) string {
	text = Label(strings.TrimSpace(strings.ToValidUTF8(text, "\ufffd")))
	cards := slices.DeleteFunc(detect.Inspect(text), func(f detect.Finding) bool { return f.Kind != "card" })
	return textio.Clip(detect.Redact(text, cards), MaxNote)
}

// MaxNote bounds free text in a record.
const MaxNote = 2000

// Notes is Note as a record's Reasons, which are nil for a blank text.
func Notes(text string) []string {
	if note := Note(text); note != "" {
		return []string{note}
	}
	return nil
}

// IsConcealed reports whether a text that Conceal has been through held a secret, or what looked like a concealed one.
func IsConcealed(text string) bool { return strings.Contains(text, marker) }
