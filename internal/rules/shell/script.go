package shell

import (
	"strings"

	"github.com/bridle/bridle/internal/rules/cond"
)

// shell reads the arguments of sh and its like.
func (r *reader) shell(c *Command) {
	at, inline, piped := 1, false, false
	for ; at < len(c.Words); at++ {
		w := c.Words[at].text
		if !c.Words[at].Known() || !strings.HasPrefix(w, "-") && !strings.HasPrefix(w, "+") {
			break
		}
		if w == "--" || w == "-" {
			at++
			break
		}
		if w == "--version" || w == "--help" {
			return
		}
		values := strings.Count(strings.ToLower(w), "o")
		if strings.HasPrefix(w, "--") {
			values = strings.Count(w, "file") + strings.Count(w, "emulate")
		} else {
			inline, piped = inline || strings.Contains(w, "c"), piped || strings.Contains(w, "s")
			r.dotGlob = r.dotGlob || strings.Contains(w, "O")
		}
		for ; values > 0; values-- {
			if at++; wordAt(c.Words, at).many() || isStream(wordAt(c.Words, at).text) {
				r.doubt(cond.Hidden)
			}
		}
	}
	if at >= len(c.Words) || piped {
		r.doubt(cond.Hidden)
	}
	if at < len(c.Words) && inline {
		c.roles[at] = inner
		r.apart(c.Words[at])
	} else if at < len(c.Words) {
		r.runFile(c.Words[at:])
	}
}

// runFile doubts a script that the line itself may supply. One on disk is a program like any other.
func (r *reader) runFile(args []Word) {
	w := wordAt(args, 0)
	name := w.from(strings.LastIndex(w.text, "/") + 1)
	if !name.Known() || name.text == "stdin" || strings.Trim(name.text, digits) == "" || strings.HasPrefix(w.text, "-") {
		r.doubt(cond.Hidden)
	}
}

// later reads the lines that trap and alias are given.
func (r *reader) later(c *Command) {
	r.deferred = true
	for _, w := range c.Words[1:] {
		name, _, defines := strings.Cut(w.text, "=")
		before := r.here
		switch {
		case w.Known() && strings.HasPrefix(w.text, "-") && len(w.text) <= 2:
			continue
		case c.Name == "trap" || !w.Known():
			r.code(w)
		case defines:
			r.Alters = true
			r.code(Word{text: w.text[len(name)+1:] + ` "$@"`})
		}
		if r.here = r.here.or(before); c.Name == "trap" {
			return
		}
	}
}
