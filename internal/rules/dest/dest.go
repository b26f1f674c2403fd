// Package dest reads where a call sends data. The tool that receives the text will parse
// it in its own way, so any spelling that parsers disagree on is reported as ambiguous.
package dest

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Dest is one destination, in lower case.
type Dest struct {
	// Name is a URL's host, an address's domain, or else the whole text.
	Name string
	// Address is the whole address, if it is one.
	Address string
	// Host says that Name is a host or a domain.
	Host bool
}

// String returns the whole address, else the name.
func (d Dest) String() string {
	if d.Address != "" {
		return d.Address
	}
	return d.Name
}

// Parse returns the destinations in text, none if it is blank, or false if it is ambiguous.
func Parse(text string) ([]Dest, bool) {
	text = strings.Trim(text, " \t\r\n") // To a mailer, any other space is part of the domain.
	if text == "" {
		return nil, true
	}
	if strings.ContainsFunc(text, unsafe) {
		return nil, false
	}
	// ASCII alone is lowered: Unicode's rules would turn the Kelvin sign into a plain k.
	text = strings.Map(lowerASCII, text)
	if rest, ok := strings.CutPrefix(text, "mailto:"); ok {
		return parseList(rest, true)
	}
	if scheme, rest, ok := strings.Cut(text, "//"); ok && isScheme(scheme) {
		return parseURL(rest)
	}
	rest, slashes := strings.CutPrefix(text, "//")
	if front, path := splitPath(rest); slashes || path != "" && looksLikeHost(front) {
		// "a.test/@b.test" and "me@a.test#.b.test" are each a URL on one host, and an address at another.
		if strings.Contains(path, "@") || path != "" && strings.Contains(front, "@") {
			return nil, false
		}
		return parseURL(rest)
	}
	if disguised(text) {
		return nil, false
	}
	if strings.Contains(text, "@") && text[0] != '@' || strings.Count(text, "@") > 1 ||
		slices.ContainsFunc(strings.FieldsFunc(text, separator), startsWithHost) {
		return parseList(text, false)
	}
	return parseWhole(text)
}

func unsafe(r rune) bool {
	return r == '\\' || !unicode.IsPrint(r) && !strings.ContainsRune("\t\r\n", r)
}

func lowerASCII(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToLower(r)
	}
	return r
}

func separator(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }

func madeOf(text, extra string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune(extra, r)
	})
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

func isScheme(text string) bool {
	name, ok := strings.CutSuffix(text, ":")
	return ok && name != "" && madeOf(name, "+-")
}

func splitPath(text string) (front, path string) {
	if i := strings.IndexAny(text, "/?#"); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// looksLikeHost reports whether some tool would try to connect to text.
func looksLikeHost(text string) bool {
	if text == "" || text[0] == '@' || strings.ContainsFunc(text, separator) {
		return false
	}
	if name, port, ok := strings.Cut(text, ":"); ok && !strings.ContainsAny(text, "@[") {
		return name != "" && port != "" && isDigits(port) || looksLikeHost(name)
	}
	return text == "localhost" || text[0] == '[' || strings.ContainsAny(text, ".。．｡") || strings.Contains(text, "%2e")
}

func startsWithHost(word string) bool {
	front, _ := splitPath(word)
	return looksLikeHost(front) || strings.Contains(word, "://")
}

// disguised reports whether text, which has no scheme, starts with what some tool would
// decode to a host: "@a.test", "2130706433/x", "localhos%74", letters of full width.
func disguised(text string) bool {
	front, path := splitPath(text)
	word, _, _ := strings.Cut(front, " ")
	return strings.HasPrefix(word, "@") && looksLikeHost(word[1:]) ||
		path != "" && front != "" && (isDigits(front) || strings.HasPrefix(front, "0x")) ||
		word == front && strings.Contains(strings.TrimRight(word, "%"), "%") || !norm.NFKC.IsNormalString(norm.NFC.String(word))
}

func parseWhole(text string) ([]Dest, bool) {
	// Browsers read "https:a.test" and "https:/a.test" as URLs, and other parsers do not.
	scheme, _, hasColon := strings.Cut(text, ":")
	if hasColon && slices.Contains([]string{"http", "https", "ws", "wss", "ftp"}, scheme) ||
		strings.Contains(text, ":/") || strings.ContainsAny(text, "\t\r\n") {
		return nil, false
	}
	if ip, err := netip.ParseAddr(text); err == nil {
		return []Dest{{Name: ip.Unmap().String(), Host: true}}, true
	}
	return []Dest{{Name: strings.ToLower(text)}}, true
}

// secondURL finds what a tool that splits at spaces or commas would take for another URL, or
// a mailer for an address.
var secondURL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\t\r\n]| .*[.:]|[,;|][a-z][a-z0-9+-]*://|[,;<("].*@|@.*[,;>("]`)
})

// parseURL reads what follows a URL's scheme.
func parseURL(rest string) ([]Dest, bool) {
	authority, path := splitPath(rest)
	if strings.ContainsAny(path, " \t\r\n,;|@") && secondURL().MatchString(path) {
		return nil, false
	}
	if strings.HasSuffix(authority, ":") && strings.HasPrefix(path, "//") { // In a.test://b.test, a.test may be a scheme.
		return nil, false
	}
	if user, after, ok := strings.Cut(authority, "@"); ok {
		if !madeOf(user, "-._~%!$&'()*+=:") {
			return nil, false
		}
		authority = after
	}
	if i := strings.LastIndexByte(authority, ':'); i >= 0 && isDigits(authority[i+1:]) {
		authority = authority[:i]
	}
	name, ok := parseHost(authority)
	if !ok {
		return nil, false
	}
	return []Dest{{Name: name, Host: true}}, true
}

func parseHost(text string) (string, bool) {
	if inner, ok := strings.CutPrefix(text, "["); ok {
		inner, closed := strings.CutSuffix(inner, "]")
		ip, err := netip.ParseAddr(inner)
		return ip.Unmap().String(), closed && err == nil && ip.Is6() && ip.Zone() == ""
	}
	name := strings.TrimSuffix(text, ".")
	if !madeOf(name, "-_.") || strings.Contains("."+name+".", "..") {
		return "", false
	}
	// Resolvers take "127.1" and "0x7f000001" for addresses; just the plain form is clear.
	if last := name[strings.LastIndexByte(name, '.')+1:]; isDigits(last) || strings.HasPrefix(last, "0x") {
		_, err := netip.ParseAddr(name)
		return name, err == nil
	}
	return name, true
}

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
			entry = address
			if strings.Contains(name, "@") {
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
