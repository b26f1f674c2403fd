package detect

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	localChars = setOf(alnumChars + "._+-")
	// fileTypes end names like "icon@2x.png" and "getty@tty1.service". None is a top-level domain.
	fileTypes = strings.Fields(`png jpg jpeg gif svg webp avif ico pdf js mjs cjs jsx ts tsx css json jsonl yaml yml toml xml csv txt html sql
		service socket timer patch diff tgz gz tar whl jar lock log wasm`)
)

// email matches an address around the '@' that spans at to domain.
func (s *scanner) email(at, domain int) {
	text := s.text
	if at < s.userinfoEnd {
		return
	}
	start := s.localPart(at)
	end := domain
	for {
		end = hostChars.skip(text, end)
		r, size := utf8.DecodeRuneInString(text[end:])
		if !isAccented(r) {
			break
		}
		end += size
	}
	host := strings.TrimRight(text[domain:end], ".-")
	// Text may follow an address without a space, as in "user@example.com.Then" or "…com-2".
	for {
		dot := strings.LastIndexByte(host, '.')
		if dot <= 0 || start == at {
			return
		}
		if top := letters.skip(host, dot+1); top-dot > 2 && !digits.at(host, top) {
			if slices.Contains(fileTypes, host[dot+1:top]) || isVersionedFile(host[:top]) {
				return
			}
			end = domain + top
			break
		}
		host = host[:dot]
	}
	if text[start:at] != "git" && alnum.at(text, domain) {
		s.take(PII, "email", start, end)
	}
}

// isVersionedFile reports whether what follows an '@' is a version and a file's type, as in "1.3.0.zip" and "v2.md".
// Mail also goes to hosts such as 163.com and 1.mail.example.org.
func isVersionedFile(host string) bool {
	version, rest, _ := strings.Cut(host, ".")
	fileType := rest[strings.LastIndexByte(rest, '.')+1:]
	if isOneOf(fileType, "com", "net", "org", "edu", "gov") {
		return false
	}
	number := strings.TrimPrefix(version, "v")
	end := digits.skip(number, 0)
	numbered := end > 0 && (end == len(number) || number[end:] == "x" || number[end] == '-')
	if isOneOf(fileType, "md", "mdx", "py", "rs", "sh", "rb", "go", "zip", "mod", "info", "map") {
		return numbered || isOneOf(version, "latest", "next")
	}
	return numbered && (digits.at(rest, 0) || len(fileType) > 2 && rest == fileType && end <= 2)
}

// localPart returns the start of the mailbox name that ends at i.
func (s *scanner) localPart(i int) int {
	floor := max(i-64, s.escapeEnd, s.taken)
	start := i
	for {
		start = localChars.back(s.text, start, floor)
		r, size := utf8.DecodeLastRuneInString(s.text[:start])
		apostrophe := r == '\'' && letters.at(s.text, start-2) && !letters.at(s.text, start-3) && s.text[start-2]|0x20 == 'o'
		if start-size < floor || !isAccented(r) && !apostrophe {
			break
		}
		start -= size
	}
	for start < i && strings.IndexByte(".+-", s.text[start]) >= 0 {
		start++
	}
	return start
}

// isAccented leaves out the scripts that put no space between a word and an address.
func isAccented(r rune) bool { return r >= utf8.RuneSelf && r < 0x530 && unicode.IsLetter(r) }
