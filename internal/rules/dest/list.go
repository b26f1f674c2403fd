package dest

import "strings"

// parseList reads addresses or hosts separated by commas, semicolons or spaces. Every
// word that a mailer could take for a recipient counts as one, even in a display name.
func parseList(text string, addressesOnly bool) ([]Dest, bool) {
	var all []Dest
	entries := strings.FieldsFunc(dropQuotedNames(text), func(r rune) bool { return strings.ContainsRune(",;\r\n", r) })
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		if name, rest, ok := strings.Cut(entry, "<"); ok {
			address, closed := strings.CutSuffix(rest, ">")
			if !closed {
				return nil, false
			}
			if entry = address; strings.Contains(name, "@") {
				entry += " " + strings.Trim(name, `"' `)
			}
		}
		for word := range strings.FieldsSeq(entry) {
			found, ok := parseWord(word)
			if !ok || addressesOnly && found[0].Address == "" {
				return nil, false
			}
			all = append(all, found...)
		}
	}
	return all, len(all) > 0
}

// dropQuotedNames removes the quoted part of `"Support, EU" <eu@a.test>`, whose comma separates nothing.
func dropQuotedNames(text string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, `"`)
		name, after, closed := strings.Cut(rest, `"`)
		if !closed || strings.Contains(name, "@") || !strings.HasPrefix(strings.TrimLeft(after, " "), "<") {
			return out.String() + text
		}
		out.WriteString(before)
		text = after
	}
}

func parseWord(word string) ([]Dest, bool) {
	local, domain, isAddress := strings.Cut(word, "@")
	switch {
	case isAddress && local != "":
		// Mail servers may route on a % or a ! in the local part, and parsers end it at a / or a ?.
		name, ok := parseHost(domain)
		return []Dest{{Name: name, Address: local + "@" + name, Host: true}}, ok && madeOf(local, ".-_+='&$*^~{}")
	case strings.Contains(domain, "@"), !startsWithHost(word) && disguised(word):
		return nil, false
	case !startsWithHost(word):
		return parseWhole(word)
	}
	if scheme, rest, ok := strings.Cut(word, "//"); ok && isScheme(scheme) {
		word = rest
	}
	return parseURL(word)
}
