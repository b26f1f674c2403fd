package local

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A survey lists all that one call may run and name.
type survey struct {
	host        *intent.Host
	cwd, server string
	commands    []*shell.Command
	// files are those that it may open or change.
	files []shell.File
	// texts are other strings that a policy may take for paths.
	texts []string
	// taken holds the arguments that are in files, since a long list may repeat one a million times.
	taken map[shell.File]bool
	disk
}

func (m Machine) survey(tool string, args jsonv.Value, cwd string, declared []cond.Path) *survey {
	s := &survey{host: &intent.Host{Root: resolved(m.Root), Home: resolved(m.Home)}, cwd: cwd, server: m.Server}
	s.taken, s.entries = map[shell.File]bool{}, map[string]entry{}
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
	// readers are the whole names of tools that change no file.
	readers = strings.Fields("read readfile readtextfile readmanyfiles readmultiplefiles view grep grepsearch glob")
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
	var effect shell.Effect
	tool = strings.ToLower(tool)
	if slices.Contains(readers, separators.Replace(tool)) {
		effect = shell.Reads
	} else if slices.ContainsFunc(removals, func(verb string) bool { return strings.Contains(tool, verb) }) {
		effect = shell.Removes
	}
	args.Rewrite(func(path []jsonv.Step, text string, isKey bool) string {
		if isKey || slices.ContainsFunc(declared, func(name cond.Path) bool { return name.Covers(path) }) {
			return text
		}
		s.readText(path, text, effect)
		if guessed && !slices.Contains(textKeys, keyOf(path)) && strings.ContainsAny(text, " \t\n<>") && s.spend(len(text)/64) {
			s.name(does.Plain(text)) // A server's policy may declare it a command line.
		}
		return text
	})
}

// readText takes a string for a path, and guesses from its key what becomes of the file.
func (s *survey) readText(steps []jsonv.Step, text string, effect shell.Effect) {
	if len(text) > paths.MaxBytes {
		text = path.Clean(text)
	}
	if text == "" || len(text) > paths.MaxBytes || wild.Reserved(text) {
		return
	}
	f := shell.File{Path: text, Effect: effect, Deep: effect == shell.Reads} // A tool that reads may be given a folder to search.
	switch key := keyOf(steps); {
	case slices.Contains(textKeys, key):
		s.texts = append(s.texts, text)
		return
	case strings.HasPrefix(key, "dest") || key == "to" || key == "newpath":
		f.Effect = shell.Receives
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
	if temp := os.Getenv("TMPDIR"); strings.Contains(text, "TMPDIR") && path.IsAbs(temp) {
		s.host.Temp = resolved(temp)
	}
	line := s.add(text)
	s.tell(line)
	s.name(does.Plain(text)) // The first edition takes more words for paths.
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
		s.add(piece)
		if first := strings.Fields(piece); len(first) > 0 && strings.Contains(first[0], ".") && len(first[0]) <= paths.MaxBytes {
			s.files = append(s.files, shell.File{Path: first[0]})
		}
	}
}

func (s *survey) add(text string) *does.Line {
	line := does.Read(text, *s.host, s.cwd, s.frame(s.cwd))
	s.commands, s.files = append(s.commands, line.Commands...), append(s.files, line.Redirects...)
	for _, step := range line.Steps {
		s.files = append(s.files, step.Opens...)
	}
	s.name(line)
	return line
}

// name notes every path in a line, so that its links are found.
func (s *survey) name(line *does.Line) {
	files := slices.Clip(line.Redirects)
	for _, step := range line.Steps {
		files = append(append(files, step.Operands...), step.Folders...)
		for _, act := range step.Acts {
			files = append(files, act.Files...)
		}
	}
	for _, f := range files {
		s.texts = append(s.texts, f.Path)
	}
}
