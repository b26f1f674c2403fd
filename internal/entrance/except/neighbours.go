package except

import (
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
)

// another is a word, a name or a value that the call does not have.
const another = "another"

// neighbours returns calls that differ from the writer's in one way, and that allowing it must not allow. They check
// the entries against the guard's own reading of them. They are no proof: that rests on how the entries are written.
func (w writer) neighbours(obstacles []guard.Obstacle) (others []*call.Call) {
	vary := func(change func(*call.Call)) {
		other := *w.call
		change(&other)
		others = append(others, &other)
	}
	broad := w.anyArguments && !slices.ContainsFunc(obstacles, func(o guard.Obstacle) bool { return o.Rule != nil })
	switch {
	case w.tool.Shell != nil:
		argument := string(w.tool.Shell[0])
		for _, line := range w.otherLines(obstacles, broad) {
			vary(func(c *call.Call) { c.Args = c.Args.With(argument, jsonv.NewString(line)) })
		}
		if broad || w.call.Cwd == "" {
			break
		}
		// A redirect changes what a rule's touches are held against.
		for _, redirect := range []string{"", " >" + path.Join(w.call.Hosted().Root, another), " >/tmp/" + another} {
			vary(func(c *call.Call) {
				c.Cwd, c.Args = "/"+another, c.Args.With(argument, jsonv.NewString(c.Args.Get(argument).Text+redirect))
			})
		}
	case w.tool.Paths != nil:
		for _, f := range w.declared() {
			for _, ending := range []string{another, "/" + another, "/../" + another} {
				vary(func(c *call.Call) { c.Args = replacing(c.Args, f.Path, f.Path+ending) })
			}
		}
	case !broad:
		for _, key := range append(slices.Clone(w.call.Args.Keys()), another) {
			if !slices.Contains(w.tool.Ignore, key) {
				vary(func(c *call.Call) { c.Args = c.Args.With(key, jsonv.NewStrings([]string{another, another})) })
			}
		}
	}
	vary(func(c *call.Call) { c.Tool += "_" + another })
	return others
}

// otherLines returns each command that is in the way with one word changed, with one more, and with input.
func (w writer) otherLines(obstacles []guard.Obstacle, broad bool) (lines []string) {
	for _, o := range obstacles {
		for _, step := range o.Commands {
			words := wordsOf(step)
			if w.anyArguments && o.Rule == nil {
				words = leading(words, len(step.Assigns))
			} else if !broad {
				lines = append(lines, lineOf(append(slices.Clone(words), "--"+another)), lineOf(words)+" <<< "+another)
			}
			for i := range words {
				changed := slices.Clone(words)
				changed[i] += another
				lines = append(lines, lineOf(changed))
			}
		}
	}
	return lines
}

func lineOf(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if isUnspellable(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func replacing(args jsonv.Value, old, with string) jsonv.Value {
	return args.Rewrite(func(_ []jsonv.Step, text string, isKey bool) string {
		if text == old && !isKey {
			return with
		}
		return text
	})
}
