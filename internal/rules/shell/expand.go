package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// expand returns the words that written ones become, and reads the commands within them.
func (r *reader) expand(written ...*syntax.Word) (words []Word) {
	for _, w := range written {
		r.scan(w)
		braced := &syntax.Word{Parts: w.Parts}
		if !syntax.SplitBraces(braced) {
			words = append(words, r.fields(w)...)
			continue
		}
		for each, err := range expand.BracesSeq(nil, braced) {
			if err != nil || r.bytes > MaxBytes || !r.spend(1) {
				r.doubt(cond.Oversized)
				break
			}
			word := r.build(each.Parts, true)
			// Braces are expanded first, so they can put together a $ and what follows it.
			if strings.ContainsAny(word.text, "$`") {
				r.doubt(cond.Hidden)
			}
			r.bytes += len(word.text)
			if word.text != "" || hasQuotes(each) {
				words = append(words, word)
			}
		}
	}
	r.usesHome = r.usesHome || slices.ContainsFunc(words, func(w Word) bool { return w.home })
	return words
}

func (r *reader) unexpanded(written ...*syntax.Word) (words []Word) {
	for _, w := range written {
		words = append(words, r.fields(w)...)
	}
	return words
}

// fields returns the word with its braces as they are. It is several if it is just a substitution that lists files.
func (r *reader) fields(w *syntax.Word) []Word {
	if substitution, ok := w.Parts[0].(*syntax.CmdSubst); ok && len(w.Parts) == 1 && len(r.expansions[substitution]) > 1 {
		return r.expansions[substitution]
	}
	return []Word{r.build(w.Parts, true)}
}

func hasQuotes(w *syntax.Word) bool {
	return slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		_, plain := part.(*syntax.Lit)
		return !plain
	})
}

// A wordBuilder builds a Word from its parts.
type wordBuilder struct {
	Word
	out []byte
	// fields says that the word is subject to splitting and globs, as an assigned value is not.
	fields bool
	// opened is the place after the first unquoted [, and closed that after the last ] to follow it.
	opened, closed int
	expansions     map[syntax.WordPart][]Word
	// escapable lists what a backslash escapes within quotes, and alone says that the word has one part.
	escapable string
	alone     bool
}

func (r *reader) build(parts []syntax.WordPart, fields bool) Word {
	s := wordBuilder{fields: fields, expansions: r.expansions, escapable: "$`\"\\", alone: len(parts) == 1}
	for _, part := range parts {
		s.part(part, false)
	}
	s.text = string(s.out)
	if s.closed > 0 {
		// Brackets match one character. Where they may end in several places, a run covers them all.
		class, set := wild.Star, s.text[s.opened:s.closed-1]
		if !strings.ContainsAny(set, "[]/") {
			class = wild.One
		} else if strings.Contains(set, "/") {
			class = gap
		}
		s.unmatched, s.text = s.text, s.text[:s.opened-1]+class+s.text[s.closed:]
	}
	if user, _, _ := strings.Cut(s.text, "/"); s.home && user != "~" {
		s.text, s.home = gap+s.text[len(user):], false
	}
	return s.Word
}

// expansion adds the value of a variable or a substitution, and reports whether it could.
func (s *wordBuilder) expansion(part syntax.WordPart, quoted bool) bool {
	if _, isFile := part.(*syntax.ProcSubst); isFile || len(s.expansions[part]) != 1 {
		return false
	}
	value := s.expansions[part][0]
	// Shells differ on whether such a value is split or globbed. A list may be empty, which would leave the rest of the word.
	unsure := s.fields && !quoted && (value.text == "" || strings.ContainsAny(value.text, " \t\n*?["+gaps))
	if unsure || value.splits || value.listed && !s.alone || value.home && len(s.out) > 0 {
		return false
	}
	s.home = s.home || value.home
	s.listed, s.numeric = value.listed, value.numeric && s.alone
	s.out = append(s.out, value.text...)
	return true
}

func (s *wordBuilder) part(part syntax.WordPart, quoted bool) {
	if s.expansion(part, quoted) {
		return
	}
	switch n := part.(type) {
	case *syntax.Lit:
		s.literal(n.Value, quoted)
	case *syntax.SglQuoted:
		if n.Dollar {
			s.out = append(s.out, unescape(n.Value)...)
		} else {
			s.out = append(s.out, n.Value...)
		}
	case *syntax.DblQuoted:
		s.alone = s.alone && len(n.Parts) == 1
		for _, inner := range n.Parts {
			s.part(inner, true)
		}
	case *syntax.ProcSubst:
		s.out = append(s.out, pipeName...)
	case *syntax.ParamExp:
		list := n.Param == nil || n.Param.Value == "@" || n.Index != nil || n.Excl || n.Exp != nil && n.Exp.Word != nil && hasQuotes(n.Exp.Word)
		s.out = append(s.out, cmp.Or(likelyGaps[plainName(n)], gap)...)
		s.splits = s.splits || s.fields && (!quoted || list) && plainName(n) != "HOME" && !isNumber([]syntax.WordPart{n})
	case *syntax.ArithmExp:
		s.out = append(s.out, gap...)
	default:
		s.out = append(s.out, gap...)
		s.splits = s.splits || s.fields && !quoted
	}
}

var likelyGaps = map[string]string{"HOME": homeGap, "PWD": hereGap}

// plainName returns the variable whose whole value n is, if there is one.
func plainName(n *syntax.ParamExp) string {
	if n.Param == nil || n.Excl || n.Length || n.Index != nil || n.Slice != nil || n.Repl != nil || n.Exp != nil {
		return ""
	}
	return n.Param.Value
}

func (s *wordBuilder) literal(text string, quoted bool) {
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte(s.escapable, text[i+1]) >= 0):
			i++
			c = text[i]
		case quoted:
		case c == '~' && len(s.out) == 0:
			s.home = true
		case !s.fields:
		case c == '*':
			c = wild.Star[0]
		case c == '?':
			c = wild.One[0]
		case c == '[' && s.opened == 0:
			s.opened = len(s.out) + 1
		case c == ']' && s.opened > 0 && len(s.out) > s.opened:
			s.closed = len(s.out) + 1
		}
		s.out = append(s.out, c)
	}
}

// unescape decodes $'…'. Codes given by number are left unknown, as shells and locales differ on them.
func unescape(text string) string {
	const written, meant = `abeEfnrtv\'"?`, "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"
	var out strings.Builder
	for {
		before, after, escaped := strings.Cut(text, `\`)
		out.WriteString(before)
		if !escaped || after == "" {
			return out.String()
		}
		at := strings.IndexByte(written, after[0])
		if at < 0 {
			return out.String() + gap
		}
		out.WriteByte(meant[at])
		text = after[1:]
	}
}
