package call

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// besides holds the names that stand beside a call's texts and are not their keys:
//
//	{"name": "DB_PASSWORD", "value": "…"}    ["--password", "…"]    ["Authorization", "…"]
type besides struct {
	call *Call
	// names is for one part at a time, by the ordinals that rewrite gives its texts. next is the ordinal that the walk has come to.
	part  string
	names map[int][]string
	next  int
}

func (c *Call) namesBeside() besides { return besides{call: c} }

// of returns the names beside a text. It must be asked about every text, in order.
func (b *besides) of(part string, ordinal int) []string {
	if part != b.part {
		b.part, b.names, b.next = part, nil, ordinal
		for _, f := range b.call.fields() {
			if f.name == part && f.value != nil {
				b.walk(*f.value, nil)
			}
		}
	}
	return b.names[ordinal]
}

// mostNames bounds how often one text is scanned.
const mostNames = 3

// walk numbers the texts of v, which has those names beside it.
func (b *besides) walk(v jsonv.Value, names []string) {
	switch items := v.Items(); v.Kind {
	case jsonv.String, jsonv.Number:
		if names != nil {
			if b.names == nil {
				b.names = map[int][]string{}
			}
			b.names[b.next] = names
		}
		b.next++
	case jsonv.Object:
		if slices.ContainsFunc(v.Keys(), holdsValue) {
			names = withNames(names, v)
		}
		for i, key := range v.Keys() {
			b.next++
			if holdsValue(key) {
				b.walk(items[i], names)
			} else {
				b.walk(items[i], nil)
			}
		}
	case jsonv.Array:
		for i, item := range items {
			if i > 0 && isName(items[i-1]) && pairs(items, i) {
				b.walk(item, []string{items[i-1].Text})
			} else {
				b.walk(item, names)
			}
		}
	}
}

func holdsValue(key string) bool { return endsIn(key, "value", "values") || key == "val" }

// withNames adds the names that a record gives to those of the records around it, which they may push out.
func withNames(names []string, record jsonv.Value) []string {
	for i, key := range record.Keys() {
		item := record.Items()[i]
		if isName(item) && (endsIn(key, "name", "key", "header", "field", "variable", "label") || key == "type" && item.Text == "password") {
			names = append([]string{item.Text}, names[:min(len(names), mostNames-1)]...)
		}
	}
	return names
}

func isName(v jsonv.Value) bool {
	return v.Kind == jsonv.String && v.Text != "" && len(v.Text) <= MaxName
}

func endsIn(key string, words ...string) bool {
	for _, word := range words {
		if len(key) >= len(word) && strings.EqualFold(key[len(key)-len(word):], word) {
			return true
		}
	}
	return false
}

// pairs reports whether the item before place i of a list is its name: an option, or the first of a pair.
func pairs(items []jsonv.Value, i int) bool {
	name, text := items[i-1].Text, items[i].Text
	if name[0] == '-' {
		return !strings.Contains(name, "=") && !strings.HasPrefix(text, "--") && !strings.HasPrefix(name, "--no-") && !isShortOption(text)
	}
	if i%2 == 0 || len(items)%2 == 1 || strings.Contains(name, " ") {
		return false
	}
	// A list of names, such as a table's columns, looks the same but for its words.
	isWord := strings.Trim(strings.ToLower(strings.TrimRight(text, "12")), "abcdefghijklmnopqrstuvwxyz_-") == ""
	return !isWord || len(text) > 24
}

func isShortOption(text string) bool { return len(text) == 2 && text[0] == '-' }
