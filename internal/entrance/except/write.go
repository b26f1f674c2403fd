package except

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A writer words the matchers for one call.
type writer struct {
	call *call.Call
	tool guard.Tool
	// patterns has commands and paths named where they can be. Otherwise the call is matched by its arguments' text.
	patterns, anyArguments bool
}

// entries returns the matchers that would take an obstacle away.
func (w writer) entries(o guard.Obstacle) []jsonv.Value {
	named := object("tool", jsonv.NewString(w.call.Tool))
	var entries []jsonv.Value
	switch {
	case !w.patterns:
	case w.tool.Shell != nil:
		entries = w.forCommands(o)
	case w.tool.Paths != nil:
		// A rule on what is written must not be lifted for whatever is written to the file later.
		if touches := w.touches(w.declared()); touches != nil && (o.Rule == nil || o.Rule.When == nil && o.Rule.Carrying == nil) {
			entries = []jsonv.Value{named.With("touches", jsonv.NewStrings(touches))}
		}
	case w.anyArguments && o.Rule == nil:
		entries = []jsonv.Value{named}
	}
	if entries == nil {
		return []jsonv.Value{named.With("when", jsonv.NewString(w.condition()))}
	}
	return entries
}

// forCommands returns an entry for each command, held to the folder that it runs in, or nil if some part of the
// line would be left open: what a redirect writes, or what a command is fed.
func (w writer) forCommands(o guard.Obstacle) (entries []jsonv.Value) {
	broad := w.anyArguments && o.Rule == nil
	if o.Rule == nil && o.Files != nil || o.Rule != nil && (o.Rule.When != nil || o.Rule.Carrying != nil) {
		return nil
	}
	redirected := slices.ContainsFunc(w.lines(), func(line string) bool { return strings.Contains(line, "<") })
	var outer []string
	for _, step := range o.Commands {
		words, touches := wordsOf(step), w.touches(slices.Concat(step.Folders, o.Files))
		if len(words) < len(outer) && slices.Equal(words, outer[len(outer)-len(words):]) {
			continue // Its wrapper's entry covers it. One of its own would let it run without the wrapper.
		}
		outer = words
		entry := object("runs", jsonv.NewString(strings.Join(words, " ")+" $")).With("touches", jsonv.NewStrings(touches))
		if broad {
			words = leading(words, len(step.Assigns))
			entry = object("runs", jsonv.NewString(strings.Join(words, " ")))
		}
		if slices.ContainsFunc(words, isUnspellable) || !broad && (touches == nil || step.Feeders != nil || redirected) {
			return nil
		}
		if !slices.ContainsFunc(entries, func(other jsonv.Value) bool { return jsonv.Equal(other, entry) }) {
			entries = append(entries, entry)
		}
	}
	return entries
}

func wordsOf(step *does.Step) (words []string) {
	for _, word := range slices.Concat(step.Assigns, step.Words) {
		words = append(words, word.String())
	}
	return words
}

// isUnspellable reports whether a pattern would read a word as something else.
func isUnspellable(word string) bool {
	return word == "" || strings.ContainsAny(word, "*?|;&<>`$'\"") || strings.ContainsFunc(word, unicode.IsSpace)
}

var subcommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z][a-z-]*$`) })

// leading returns a command's assignments, its program, the next word, and one more if both look like subcommands.
// Where an option may stand before a subcommand it returns all the words, since any of them may say what the command does.
func leading(words []string, assigns int) []string {
	end := assigns + 2
	switch isSubcommand := subcommand().MatchString; {
	case end >= len(words) || strings.HasPrefix(words[end-1], "-"):
		return words
	case !isSubcommand(words[end-1]):
	case isSubcommand(words[end]):
		end++
	case strings.HasPrefix(words[end], "-") && slices.ContainsFunc(words[end:], isSubcommand):
		return words
	}
	return words[:end]
}

// unknownWord reports whether a command that is in the way has a word which only running would reveal. A glob is
// not one: it picks files by their names. Where a rule holds the whole call, every command is in the way.
func unknownWord(o guard.Obstacle, c *call.Call, p *guard.Policy) bool {
	var words []shell.Word
	for _, step := range o.Commands {
		words = slices.Concat(words, step.Assigns, step.Words)
	}
	if o.Commands == nil && o.Files == nil {
		for _, line := range (writer{call: c, tool: p.Facts(strings.ToLower(c.Tool))}).lines() {
			for _, command := range shell.Parse(line).Commands {
				words = slices.Concat(words, command.Assigns, command.Words)
			}
		}
	}
	return slices.ContainsFunc(words, func(w shell.Word) bool { return !w.Known() && strings.Contains(w.String(), "$?") }) ||
		slices.ContainsFunc(o.Files, func(f shell.File) bool { return f.Unresolved })
}

func (w writer) lines() (lines []string) {
	for _, argument := range w.tool.Shell {
		if v, _ := argument.Get(w.call.Args); v.Kind == jsonv.String {
			lines = append(lines, v.Text)
		}
	}
	return lines
}

func (w writer) declared() (files []shell.File) {
	for _, argument := range w.tool.Paths {
		argument.Each(w.call.Args, func(v jsonv.Value) { files = append(files, shell.File{Path: v.Text}) })
	}
	return files
}

// touches returns patterns for just these files, where their links lead, or nil if some file has none.
func (w writer) touches(files []shell.File) (patterns []string) {
	host := w.call.Hosted()
	frame := paths.NewFrame(host, w.call.Cwd)
	for _, f := range files {
		place := frame.Locate(f.Path)
		if f.Unresolved || place.Lost {
			return nil
		}
		for _, real := range place.Real {
			path := real.String()
			if strings.ContainsAny(path, `*?{}\`) || wild.Reserved(path) {
				return nil
			}
			if rest, ok := within(path, host.Root); ok {
				path = cmp.Or(rest, ".")
				if strings.ContainsAny(path[:1], "~$%!") {
					path = "./" + path
				}
			} else if rest, ok := within(path, host.Home); ok {
				path = strings.TrimSuffix("~/"+rest, "/")
			}
			patterns = append(patterns, path)
		}
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// within returns the way to a path from a folder that has it.
func within(path, folder string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path+"/", folder+"/")
	return strings.TrimSuffix(rest, "/"), ok && folder != ""
}

// condition is an expression that holds for these arguments alone and, if they may name files, from this folder.
func (w writer) condition() string {
	var terms []string
	names := slices.Clone(w.tool.Ignore)
	for i, key := range w.call.Args.Keys() {
		if w.tool.Ignore != nil && !slices.Contains(w.tool.Ignore, key) {
			terms, names = append(terms, "args"+selector(key)+" == "+literal(w.call.Args.Items()[i])), append(names, key)
		}
	}
	if terms == nil {
		terms = []string{"args == " + literal(cmp.Or(w.call.Args, jsonv.NewObject(nil, nil)))}
	} else if w.tool.Shell == nil { // A command line says all. Another tool may be given a further argument.
		terms = append(terms, "args.all(name, name in "+literal(jsonv.NewStrings(names))+")")
	}
	if w.call.Cwd != "" && (w.tool.Shell != nil || w.tool.Paths != nil) {
		terms = append(terms, "intent.cwd == "+strconv.Quote(w.call.Cwd))
	}
	return strings.Join(terms, " && ")
}

func selector(key string) string {
	if key == "command" || key == "cmd" {
		return "." + key
	}
	return "[" + strconv.Quote(key) + "]"
}

// literal writes a value in CEL, which reads JSON.
func literal(v jsonv.Value) string { return string(v.Literal()) }
