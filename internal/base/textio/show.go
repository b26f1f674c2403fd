package textio

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Invisible reports whether r could hide in, or rearrange, what a person reads.
func Invisible(r rune) bool {
	return !unicode.IsPrint(r) || r == '\u2800' ||
		r >= utf8.RuneSelf && unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// Visible escapes the invisible characters of text, so that it stays text on a terminal.
func Visible(text string) string {
	text = strings.ToValidUTF8(text, "\ufffd")
	if !strings.ContainsFunc(text, Invisible) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if Invisible(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// OneLine makes each run of white space in text one space, and drops those at its ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Clip shortens text to at most limit bytes and an ellipsis, on a character boundary.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// VisibleJSON is Visible for one line of JSON, which keeps its meaning.
func VisibleJSON(text []byte) []byte {
	if !bytes.ContainsFunc(text, Invisible) {
		return text
	}
	var out []byte
	for _, r := range string(text) {
		if !Invisible(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// IndentJSON lays JSON out for a person, with every invisible character escaped.
func IndentJSON(text []byte) (string, error) {
	v := jsontext.Value(bytes.Clone(text))
	if err := v.Compact(); err != nil {
		return "", err
	}
	v = VisibleJSON(v)
	err := v.Indent(jsontext.WithIndent("  "), jsontext.PreserveRawStrings(true))
	return strings.TrimSpace(string(v)), err
}

// VisibleLines is Visible, but keeps line feeds.
func VisibleLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Visible(line)
	}
	return strings.Join(lines, "\n")
}
