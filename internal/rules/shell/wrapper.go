package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/cond"
)

func (r *reader) wrapper(c *Command, from int) exits {
	p, before := c.program, r.stay()
	pre := p.preamble(c.Words, from)
	for range p.skips {
		starts := pre.starts
		pre.starts = nil
		for _, at := range starts {
			if !r.spend(len(c.Words) - at) {
				return before
			}
			more := p.preamble(c.Words, at+1)
			pre.options, pre.starts, pre.veiled = append(pre.options, more.options...), append(pre.starts, more.starts...), pre.veiled || more.veiled
		}
	}
	slices.Sort(pre.starts)
	own := pre.starts[0]
	p.sort(c, from, own)
	for i := range c.Words[own:] {
		c.roles[own+i] = inner
	}
	if pre.gives(p.idle) {
		return before
	}
	if r.obey(c, pre.options); pre.veiled || c.Name == "eval" && pre.options != nil ||
		own == len(c.Words) && !pre.gives(p.lines) && (p.interactive == "*" || pre.gives(p.interactive)) {
		r.doubt(cond.Hidden)
	}
	start, after := c.place.folders, before.ok
	if p.remote || pre.gives(p.interactive) {
		start = start.or(folders{gap})
	}
	for _, at := range slices.Compact(pre.starts) {
		words := c.Words[at:]
		if r.here = start; len(words) == 0 {
			continue
		}
		if p.kind == joins {
			r.code(joined(words))
		} else {
			if p.feeds && r.spend(len(words)*len(pre.options)/8) {
				words = fed(words, pre.options)
			}
			r.here = r.command(&Command{Assigns: pre.assigns, Words: words, outer: c, offset: len(c.Assigns) + at}).either()
		}
		after = after.or(r.here)
	}
	if r.here = before.ok; p.builtin {
		r.here = after
	}
	return r.stay()
}

// fed returns the words of a command as xargs completes them.
func fed(words []Word, options []option) []Word {
	words = slices.Clone(words)
	replaces := false
	for _, o := range options {
		// A later -n or -L may undo the replacing.
		if replaces = has("-I -i --replace", o.name) || replaces && !has("-n -L -l --max-args --max-lines", o.name); !has("-I -i -J --replace", o.name) {
			continue
		}
		for i, w := range words {
			if words[i].text = strings.ReplaceAll(w.text, cmp.Or(o.value.text, "{}"), gap); !o.value.Known() {
				words[i].text = gap
			}
			words[i].splits = w.splits || o.name == "-J" && words[i].text != w.text
		}
	}
	if replaces {
		return words
	}
	return append(words, anyWords)
}
