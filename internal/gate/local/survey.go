package local

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A survey lists all that one call may run and name.
type survey struct {
	host     *intent.Host
	cwd      string
	commands []*shell.Command
	files    []shell.File
	// texts are strings that are unlikely to be meant as paths, though a policy may say that they are.
	texts []string
	// taken holds the arguments that are in files, since a long list may repeat one a million times.
	taken map[shell.File]bool
	disk
}

func (m Machine) survey(tool string, args jsonv.Value, cwd string, declared []cond.Path) *survey {
	s := &survey{host: &intent.Host{Root: resolved(m.Root), Home: resolved(m.Home)}, cwd: cwd, taken: map[shell.File]bool{}}
	s.entries = map[string]entry{}
	s.read(tool, args, declared)
	s.findLinks()
	return s
}

// Names of arguments, and words in those of tools, in lower case and without separators.
var (
	usualShell = []cond.Path{"command", "cmd"}
	textKeys   = strings.Fields(`content contents text body message description prompt query pattern title
		oldstring newstring oldtext newtext`)
	removals = strings.Fields("delete remove move rename trash unlink rmdir")
)

var separators = strings.NewReplacer("_", "", "-", "")

func (s *survey) read(tool string, args jsonv.Value, declared []cond.Path) {
	guessed := len(declared) == 0
	if guessed {
		declared = usualShell
	}
	for _, name := range declared {
		v, _ := name.Get(args)
		s.readLine(lineOf(cmp.Or(v, args.Get(string(name)))))
	}
	removes := slices.ContainsFunc(removals, func(verb string) bool { return strings.Contains(strings.ToLower(tool), verb) })
	args.Rewrite(func(path []jsonv.Step, text string, isKey bool) string {
		if isKey || slices.ContainsFunc(declared, func(name cond.Path) bool { return name.Covers(path) }) {
			return text
		}
		s.readText(path, text, removes)
		if guessed && !slices.Contains(textKeys, keyOf(path)) && strings.ContainsAny(text, " \t\n<>") && s.spend(len(text)/64) {
			s.followLine(text)
		}
		return text
	})
}

// readText takes a string for a path, and guesses from its key what becomes of the file.
func (s *survey) readText(steps []jsonv.Step, text string, removes bool) {
	if len(text) > paths.MaxBytes {
		text = path.Clean(text)
	}
	if text == "" || len(text) > paths.MaxBytes || wild.Reserved(text) {
		return
	}
	f := shell.File{Path: text}
	switch key := keyOf(steps); {
	case slices.Contains(textKeys, key):
		s.texts = append(s.texts, text)
		return
	case strings.HasPrefix(key, "dest") || key == "to" || key == "newpath":
		f.Effect = shell.Receives
	case removes:
		f.Effect = shell.Removes
	}
	if !s.taken[f] {
		s.taken[f] = true
		s.files = append(s.files, f)
	}
}

// keyOf returns the innermost key on the way to a text, in the form of textKeys.
func keyOf(steps []jsonv.Step) (key string) {
	for _, step := range steps {
		key = cmp.Or(step.Key, key)
	}
	return separators.Replace(strings.ToLower(key))
}

// followLine notes the paths in a text, so that their links are found: a server's policy may declare it a command line.
func (s *survey) followLine(text string) {
	var line survey
	line.add(shell.Parse(text))
	s.texts = append(s.texts, line.texts...)
	for _, f := range line.files {
		s.texts = append(s.texts, f.Path)
	}
}

// lineOf takes a list for the words of one command.
func lineOf(v jsonv.Value) string {
	if v.Kind != jsonv.Array {
		return v.Text
	}
	words := make([]string, len(v.Items()))
	for i, item := range v.Items() {
		words[i], _ = syntax.Quote(item.Text, syntax.LangBash) // What cannot be quoted cannot be run.
	}
	return strings.Join(words, " ")
}

func (s *survey) readLine(text string) {
	line := shell.Parse(text)
	s.add(line)
	if line.Doubt == 0 {
		return
	}
	// Where the line cannot be followed, each run of plain words in it is taken for a command.
	breaks := func(r rune) bool { return r < ' ' && r != '\t' || strings.ContainsRune(";&|(){}`'\"#<>", r) }
	for piece := range strings.FieldsFuncSeq(text, breaks) {
		if len(s.commands) > maxLookups {
			s.overrun = true
			return
		}
		piece = strings.ReplaceAll(piece, `\`, "/")
		s.add(shell.Parse(piece))
		if first := strings.Fields(piece); len(first) > 0 && strings.Contains(first[0], ".") && len(first[0]) <= paths.MaxBytes {
			s.files = append(s.files, shell.File{Path: first[0]})
		}
	}
}

func (s *survey) add(line *shell.Line) {
	s.commands, s.files = append(s.commands, line.Commands...), append(s.files, line.Redirects...)
	for _, c := range line.Commands {
		s.files = append(s.files, c.Operands...)
		for _, folder := range c.Folders {
			s.texts = append(s.texts, folder.Path)
		}
	}
}
