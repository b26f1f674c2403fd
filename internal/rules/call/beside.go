package call

import (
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
	names map[int]string
	next  int
}

func (c *Call) namesBeside() besides { return besides{call: c} }

// of returns the name beside a text, or "". It must be asked about every text, in order.
func (b *besides) of(part string, ordinal int) string {
	if part != b.part {
		b.part, b.names, b.next = part, nil, ordinal
		for _, f := range b.call.fields() {
			if f.name == part && f.value != nil {
				b.walk(*f.value, "")
			}
		}
	}
	return b.names[ordinal]
}

// walk numbers the texts of v, which has that name beside it.
func (b *besides) walk(v jsonv.Value, name string) {
	switch items := v.Items(); v.Kind {
	case jsonv.String, jsonv.Number:
		if name != "" {
			if b.names == nil {
				b.names = map[int]string{}
			}
			b.names[b.next] = name
		}
		b.next++
	case jsonv.Object:
		for i, key := range v.Keys() {
			if isName(items[i]) && endsIn(key, "name", "key", "header", "field", "variable", "label") && (name == "" || endsIn(key, "name")) {
				name = items[i].Text
			}
		}
		for i, key := range v.Keys() {
			b.next++
			if endsIn(key, "value", "values", "val") {
				b.walk(items[i], name)
			} else {
				b.walk(items[i], "")
			}
		}
	case jsonv.Array:
		for i, item := range items {
			if i > 0 && isName(items[i-1]) && pairs(items, i) {
				b.walk(item, items[i-1].Text)
			} else {
				b.walk(item, name)
			}
		}
	}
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
	// A list of names, such as a table's columns, looks the same but for its words.
	isWord := strings.IndexFunc(strings.TrimRight(text, "12"), func(r rune) bool { return r != '_' && r != '-' && (r|0x20 < 'a' || r|0x20 > 'z') }) < 0
	return i%2 == 1 && len(items)%2 == 0 && (!isWord || len(text) > 24) && !strings.Contains(name, " ")
}

func isShortOption(text string) bool { return len(text) == 2 && text[0] == '-' }
