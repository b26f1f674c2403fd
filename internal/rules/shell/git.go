package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/cond"
)

// gitLineSettings are the endings of git's settings that hold a line which it runs.
const gitLineSettings = ".pager .editor .sshcommand .fsmonitor .external .textconv .command .cmd .clean .smudge .process .driver .askpass"

// git reads the commands that git is told to run.
func (r *reader) git(c *Command, pre preamble) {
	at := slices.Min(pre.starts)
	rest := c.Words[min(at+1, len(c.Words)):]
	for _, o := range pre.options {
		if o.name != "-c" && o.name != "--config-env" {
			continue
		}
		key, _, valued := strings.Cut(o.value.head(), "=")
		value, args := Word{text: gap}, []Word{anyWords}
		if valued && o.name == "-c" {
			value = o.value.from(len(key) + 1)
		}
		// One alias may call another, with more arguments.
		if len(pre.options) == 1 {
			args = rest
		}
		if valued {
			r.gitSetting(key, value, args)
		} else if !o.value.Known() {
			r.doubt(cond.Hidden)
		}
	}
	switch sub := wordAt(c.Words, at).text; sub {
	case "config":
		for i := 0; i+1 < len(rest); i++ {
			r.gitSetting(rest[i].text, rest[i+1], nil)
		}
	case "bisect", "submodule":
		i := slices.IndexFunc(rest, func(w Word) bool { return w.text == "run" || w.text == "foreach" })
		if i < 0 {
			return
		}
		words := rest[i+1:]
		for len(words) > 0 && strings.HasPrefix(words[0].text, "-") {
			words = words[1:]
		}
		r.here = r.here.or(folders{gap})
		if len(words) == 1 {
			r.childCode(words[0])
		} else {
			r.command(&Command{Words: words})
		}
	}
}

func (r *reader) gitSetting(key string, value Word, args []Word) {
	key = strings.ToLower(key)
	line, isLine := strings.CutPrefix(value.text, "!")
	isAlias := strings.HasPrefix(key, "alias.")
	switch {
	case isAlias && !isLine && value.Known() && !strings.ContainsAny(line, `'"\`):
		words := []Word{{text: "git"}}
		for field := range strings.FieldsSeq(line) {
			words = append(words, Word{text: field})
		}
		r.command(&Command{Words: append(words, args...)})
	case isAlias && !isLine || key == "help.autocorrect":
		r.doubt(cond.Hidden)
	case isAlias && len(args) > 0:
		r.childCode(Word{text: line + ` "$@"`})
	case isLine || strings.HasPrefix(key, "pager.") || has(gitLineSettings, path.Ext(key)):
		r.childCode(Word{text: line})
	}
}
