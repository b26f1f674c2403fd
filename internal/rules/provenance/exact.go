package provenance

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// maxLink is the longest link, in bytes, that a read-only tool may follow.
const maxLink = 2048

// privateEndings are the top-level names that lead into a machine's own network.
var privateEndings = strings.Fields(`localhost local localdomain internal intranet lan home corp private arpa
	svc default cluster consul onion`)

// Exact returns the form in which a whole link is compared: less http or https, "www." and a last slash, and otherwise
// as it is, since even the case of a letter can carry data. It is empty for any text but one link to a public name.
func Exact(link string) string {
	rest, secure := strings.CutPrefix(link, "https://")
	if !secure {
		rest = strings.TrimPrefix(link, "http://")
	}
	host := rest[:strings.IndexAny(rest+"/", "/?#")]
	if len(link) > maxLink || strings.ContainsFunc(rest, endsLink) || !isPublic(lower(host)) {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(rest, "www."), "/")
}

// isPublic is false for an IP address, and for a host with a user or a port.
func isPublic(host string) bool {
	labels := strings.Split(strings.TrimPrefix(host, "www."), ".")
	ending := labels[len(labels)-1]
	return len(labels) > 1 && !slices.Contains(labels, "") && !strings.ContainsFunc(host, func(r rune) bool { return !isHostChar(r) }) &&
		unicode.IsLetter(rune(ending[0])) && !slices.Contains(privateEndings, ending)
}

func endsLink(r rune) bool {
	return unicode.IsSpace(r) || !unicode.IsPrint(r) || strings.ContainsRune("<>\"'`\\|，。、）", r)
}

// exactLinks yields the Exact form of each link in text. Where it is not clear how one ends, it yields each reading.
func exactLinks(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range strings.FieldsFuncSeq(text, endsLink) {
			for part := range strings.SplitSeq(word, "](") { // Markdown's label, and its link
				link := startOfLink(part)
				bare := strings.TrimRight(unbracketed(link), ".,;:!?*_")
				for _, reading := range slices.Compact([]string{link, bare, strings.ReplaceAll(bare, "&amp;", "&")}) {
					if exact := Exact(reading); exact != "" && !yield(exact) {
						return
					}
				}
			}
		}
	}
}

// startOfLink drops what stands before the link in a word. It is empty if there is none.
func startOfLink(word string) string {
	if !strings.Contains(word, ".") {
		return ""
	}
	if before, _, ok := strings.Cut(word, "://"); ok {
		return word[max(0, strings.LastIndex(before, "http")):]
	}
	word = strings.TrimLeft(word, "([{*_")
	if Links(word) == nil {
		return ""
	}
	return word
}

// unbracketed cuts a link at the first bracket that closes one from before it.
func unbracketed(link string) string {
	open := 0
	for i, c := range link {
		switch c {
		case '(', '[', '{':
			open++
		case ')', ']', '}':
			open--
		}
		if open < 0 {
			return link[:i]
		}
	}
	return link
}
