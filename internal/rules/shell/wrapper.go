package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/cond"
)

func (r *reader) wrapper(c *Command, from int) exits {
	p, before := c.program, r.stay()
	if end := slices.IndexFunc(c.Words, func(w Word) bool { return w.text == "--" }); p.afterDashes && end >= from {
		p.assignRoles(c, from, end)
		from = end
	}
	pre := p.preamble(c.Words, from)
	for range p.skips {
		starts := pre.starts
		pre.starts = nil
		for _, at := range starts {
			if !r.spend(len(c.Words) - at) {
				return before
			}
			more := p.preamble(c.Words, at+1)
			pre.options, pre.starts = append(pre.options, more.options...), append(pre.starts, more.starts...)
			pre.uncertain = pre.uncertain || more.uncertain
		}
	}
	slices.Sort(pre.starts)
	own := pre.starts[0]
	p.assignRoles(c, from, own)
	for i := range c.Words[own:] {
		c.roles[own+i] = inner
	}
	if pre.gives(p.idle) {
		return before
	}
	r.applyOptions(c, pre.options)
	if pre.uncertain || c.Name == "eval" && pre.options != nil ||
		own == len(c.Words) && !pre.gives(p.lines) && (p.interactive == "*" || pre.gives(p.interactive)) {
		r.doubt(cond.Hidden)
	}
	start, after := c.place.folders, before.ok
	if p.remote || pre.gives(p.interactive) {
		start = start.or(folders{gap})
	}
	for _, at := range slices.Compact(pre.starts) {
		words := c.Words[at:]
		if len(words) == 0 {
			continue
		}
		r.here = start
		if p.kind == joins {
			r.code(joined(words))
		} else {
			if p.feeds && r.spend(len(words)*len(pre.options)/8) {
				words = withInput(words, pre.options, r.flow.names)
			}
			if p.feeds {
				r.flow.names, r.flow.document = nil, nil
			}
			r.here = r.command(&Command{Assigns: pre.assigns, Words: words, outer: c, offset: len(c.Assigns) + at}).either()
		}
		after = after.or(r.here)
	}
	r.here = before.ok
	if p.builtin {
		r.here = after
	}
	return r.stay()
}

// withInput returns the words of a command as xargs completes them. names covers its input, if that is known.
func withInput(words []Word, options []option, names []Word) []Word {
	words = slices.Clone(words)
	if slices.ContainsFunc(options, func(o option) bool { return has("-a --arg-file -d --delimiter -J", o.name) }) {
		names = nil
	}
	each := Word{text: gap}
	if len(names) == 1 {
		each = names[0]
	}
	replaces := false
	for _, o := range options {
		// A later -n or -L may undo the replacing.
		replaces = has("-I -i --replace", o.name) || replaces && !has("-n -L -l --max-args --max-lines", o.name)
		if !has("-I -i -J --replace", o.name) {
			continue
		}
		for i, w := range words {
			words[i].text = strings.ReplaceAll(w.text, cmp.Or(o.value.text, "{}"), each.text)
			words[i].home = w.home || each.home && strings.HasPrefix(w.text, cmp.Or(o.value.text, "{}"))
			if !o.value.Known() {
				words[i].text = gap
			}
			words[i].splits = w.splits || o.name == "-J" && words[i].text != w.text
		}
	}
	if replaces {
		return words
	}
	if names == nil {
		names = []Word{anyWords}
	}
	return append(words, names...)
}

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
			at++
			if value := wordAt(c.Words, at); value.Splits() || isStream(value.text) {
				r.doubt(cond.Hidden)
			}
		}
	}
	if at >= len(c.Words) || piped {
		r.doubt(cond.Hidden)
	}
	if at < len(c.Words) && inline {
		c.roles[at] = inner
		r.childCode(c.Words[at])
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

// deferredCode reads the lines that trap and alias are given.
func (r *reader) deferredCode(c *Command) {
	r.deferred, r.known = true, nil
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
		r.here = r.here.or(before)
		if c.Name == "trap" {
			return
		}
	}
}
