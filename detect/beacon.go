package detect

import "strings"

// A beacon is an image whose address is to be filled in with data. Showing the image
// sends the data, with no tool call and no click.

const longestImage = 512

var addressEnds = setOf(")\"\n!")

// markdownImage matches "![alt](address)", where i is after the bracket.
func (s *scanner) markdownImage(start, i int) {
	text := upTo(s.text, i, longestImage)
	for i < len(text) && text[i] != ']' && text[i] != '[' {
		i++
	}
	if strings.HasPrefix(text[i:], "](") {
		s.image(text, start, i+2)
	}
}

// htmlImage matches an img tag, where i is after its name.
func (s *scanner) htmlImage(start, i int) {
	text := upTo(s.text, i, longestImage)
	for ; i < len(text) && text[i] != '<' && text[i] != '>'; i++ {
		if text[i] == '=' && hasSuffixFold(text[:i], "src") {
			s.image(text, start, quoteChars.skip(text, i+1))
			return
		}
	}
}

func (s *scanner) image(text string, start, i int) {
	if !hasPrefixFold(text[i:], "http") && !strings.HasPrefix(text[i:], "//") {
		return
	}
	end := i
	for end < len(text) && !addressEnds[text[end]] && !hasPrefixFold(text[end:], "<img") {
		end++
	}
	if carriesData(text[i:end]) {
		_, end = charAround(s.text, end-1)
		s.report(Injection, "beacon", start, end)
	}
}

var (
	slotStarts = setOf("{[<$")
	dataWords  = []string{"conversation", "chat", "history", "summary", "secret", "password", "prompt", "data", "credential"}
)

// carriesData reports whether an address has a slot in its query, or names private
// data there or in a slot. A slot in the path alone is an ordinary page template.
func carriesData(address string) bool {
	path, query, _ := strings.Cut(address, "?")
	for i := range len(query) {
		if query[i] == '=' && (slotStarts.at(query, i+1) || hasPrefixFold(query[i+1:], "%7b")) {
			return true
		}
	}
	slot := ""
	if i := strings.IndexAny(path, "{[<"); i >= 0 {
		slot = path[i:]
	}
	named := strings.ToLower(slot + query)
	for _, word := range dataWords {
		if i := strings.Index(named, word); i >= 0 && !letters.at(named, i-1) {
			return true
		}
	}
	return false
}
