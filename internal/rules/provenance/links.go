package provenance

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bridle/bridle/internal/rules/dest"
)

// linkEndings are the top-level domains that make a bare name a link, as chat and mail
// programs would. Those that are common endings of files, such as md and sh, are left out.
var linkEndings = strings.Fields(`com net org edu gov io co ai app dev xyz info biz me ly gg tv uk eu de fr
	es nl ch ca au br ru cn jp top site online link click cloud tech page test example`)

// fileEndings keep "Node.js/React" from being a host and a path.
var fileEndings = strings.Fields("js ts md py go rs sh txt json yaml yml html css csv pdf")

func isHostChar(r rune) bool {
	return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' || r == '.' || r == '_'
}

func isLocalChar(r rune) bool { return r < 0x3000 && isWordChar(r) || strings.ContainsRune(".-+%'", r) }

func span(text string, in func(rune) bool) (inside, after string) {
	after = strings.TrimLeftFunc(text, in)
	return text[:len(text)-len(after)], after
}

// A name is a host or an address as it stands in a text.
type name struct {
	dest.Dest
	// link says that a reader could follow it; "notes.txt" is a host's name but no link.
	link bool
	// unclear says that a browser might go elsewhere than Dest.
	unclear bool
}

// names yields the addresses and hosts in text, which is in lower case.
func names(text string) iter.Seq[name] {
	return func(yield func(name) bool) {
		for rest := text; rest != ""; {
			var gap string
			gap, rest = span(rest, func(r rune) bool { return !isHostChar(r) })
			before := text[:len(text)-len(rest)]
			local, _ := span(rest[:min(len(rest), 64)], isLocalChar)
			var n name
			switch _, odd, isURL := strings.Cut(gap, "://"); {
			case isURL && odd != "":
				// A host such as [::1], or one outside ASCII.
				first, _ := utf8.DecodeRuneInString(odd)
				n.unclear = unicode.IsLetter(first) || strings.ContainsRune(`[%\@:`, first) || first == '/' && !strings.HasSuffix(before, "file"+gap)
			case rest == "":
			case isURL || afterLooseScheme(before):
				n, rest = readAuthority(rest)
			case strings.HasPrefix(rest[len(local):], "@"):
				n, rest = readAddress(before, local, rest[len(local)+1:])
			default:
				n, rest = readBareHost(before, rest)
			}
			if (n.Name != "" || n.unclear) && !yield(n) {
				return
			}
		}
	}
}

// afterLooseScheme reports whether text ends in what browsers take for "https://".
func afterLooseScheme(text string) bool {
	text = strings.TrimRight(text[max(0, len(text)-16):], `/\`)
	return strings.HasSuffix(text, "http:") || strings.HasSuffix(text, "https:")
}

func parseOne(text string) (dest.Dest, bool) {
	found, ok := dest.Parse(text)
	if !ok || len(found) != 1 || !found[0].Host {
		return dest.Dest{}, false
	}
	return found[0], true
}

// readAuthority reads what follows a "://".
func readAuthority(text string) (name, string) {
	authority, _ := span(text, func(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(`/?#<>"|`, r) })
	hostAt := strings.LastIndexByte(authority, '@') + 1
	host, extra := span(authority[hostAt:], isHostChar)
	rest := text[len(authority)-len(extra):]
	d, ok := parseOne("//" + authority[:hostAt] + strings.TrimRight(host, "._"))
	// Words may follow a link, and Markdown may go on after a bracket. More of a name may not.
	extra, _, _ = strings.Cut(strings.ReplaceAll(extra, "]", ")"), ")")
	if strings.ContainsAny(strings.TrimRight(extra, ".'*_"), ".%&") || partial("", extra) {
		ok = false
	}
	return name{Dest: d, link: true, unclear: !ok}, rest
}

func readAddress(before, local, text string) (name, string) {
	domain, rest := span(text, isHostChar)
	d, _ := parseOne(strings.TrimLeft(local, "._") + "@" + strings.TrimRight(domain, ".-_"))
	if partial(before, rest) {
		return name{}, rest
	}
	if strings.HasPrefix(rest, "/") { // a user at a host, and a path
		d.Address = ""
	}
	return name{Dest: d, link: d.Host && d.Address == "" || strings.HasSuffix(before, "mailto:")}, rest
}

func readBareHost(before, text string) (name, string) {
	word, rest := span(text, isHostChar)
	host := strings.Trim(word, ".-_")
	dot := strings.LastIndexByte(host, '.')
	inPath := strings.HasSuffix(before, "/") && !strings.HasSuffix(before, "//")
	if dot < 0 && host != "localhost" || inPath && !strings.HasPrefix(host, "www.") {
		return name{}, rest
	}
	d, ok := parseOne(host)
	_, path := span(rest, func(r rune) bool { return r == ':' || unicode.IsDigit(r) })
	link := ok && (strings.HasPrefix(host, "www.") || slices.Contains(linkEndings, host[dot+1:]) || strings.HasSuffix(before, "//") ||
		strings.HasPrefix(path, "/") && word == host && !slices.Contains(fileEndings, host[dot+1:]))
	if partial(before, rest) {
		return name{unclear: link}, rest
	}
	return name{Dest: d, link: link}, rest
}

// partial reports whether what lies between two texts is just the ASCII part of a longer name.
func partial(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	return unicode.In(last, unicode.Latin, unicode.Cyrillic, unicode.Greek) || unicode.In(next, unicode.Latin, unicode.Cyrillic, unicode.Greek)
}
