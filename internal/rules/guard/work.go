package guard

import (
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// work is the commands that a call runs and the files that it names.
type work struct {
	edition int
	host    intent.Host
	frame   *paths.Frame
	lines   []*line
	files   []file
	// unread is why there may be other lines, and unnamed why there may be other files.
	unread, unnamed cond.Doubt
	// places and lending remember what has been worked out.
	places  map[string]paths.Place
	lending map[*Rule]bool
	// nameless keeps programs' names out of reasons, since one may be a secret.
	nameless bool
}

type line struct {
	*does.Line
	argument string
}

// redirectDeed is empty in the first edition.
func (l *line) redirectDeed(i int) does.Deed {
	if l.Opened == nil {
		return ""
	}
	return l.Opened[i].Deed
}

type file struct {
	paths.Place
	text, argument string
}

// picked returns the files that the path is aimed at if its tool takes it for a search filter.
func (f file) picked() (files []shell.File) {
	for _, path := range paths.Picked(f.text) {
		files = append(files, shell.File{Path: path})
	}
	return files
}

// maxFiles bounds the declared paths of a call.
const maxFiles = 10_000

// OnWork reports whether the rule is about commands or paths.
func (r *Rule) OnWork() bool { return r.onCommands() || r.Touches != nil }

func (r *Rule) onCommands() bool { return r.Runs != nil || r.Does != nil }

func (k *Case) findWork() {
	if k.tool.Shell == nil && k.tool.Paths == nil {
		return
	}
	w := &work{edition: k.policy.Edition, host: k.call.Hosted(), places: map[string]paths.Place{}, lending: map[*Rule]bool{}}
	w.frame = paths.NewFrame(w.host, k.call.Cwd)
	for _, argument := range k.tool.Shell {
		switch v, doubt := argument.Get(k.call.Args); {
		case doubt.Cause != 0:
			w.unread = doubt
		case v.Kind == jsonv.String && w.edition < 2:
			w.lines = append(w.lines, &line{does.Plain(v.Text), string(argument)})
		case v.Kind == jsonv.String:
			w.lines = append(w.lines, &line{does.Read(v.Text, w.host, k.call.Cwd, w.frame), string(argument)})
		case v.Kind > jsonv.Null: // A list may be one command's words, or several lines.
			w.unread = cond.Mistyped(string(argument), v.Kind, jsonv.String)
		}
	}
	for _, argument := range k.tool.Paths {
		if doubt := argument.Each(k.call.Args, func(v jsonv.Value) { w.addFile(string(argument), v) }); doubt.Cause != 0 {
			w.unnamed = doubt
		}
	}
	if k.tool.Shell != nil && w.lines == nil && w.files == nil && w.unread.Cause == 0 {
		w.unread = cond.Mistyped(string(k.tool.Shell[0]), jsonv.Missing, jsonv.String)
	}
	k.work = w
}

func (w *work) addFile(argument string, v jsonv.Value) {
	switch {
	case v.Kind != jsonv.String:
		w.unnamed = cond.Mistyped(argument, v.Kind, jsonv.String)
	case wild.Reserved(v.Text) || len(w.files) >= maxFiles:
		w.unnamed = cond.Doubt{Cause: cond.Unresolved, Argument: argument}
	default:
		w.files = append(w.files, file{w.locate(v.Text), v.Text, argument})
	}
}

// declared returns the paths in the call's arguments, as they are written.
func (w *work) declared() (files []shell.File) {
	for _, f := range w.files {
		files = append(files, shell.File{Path: f.text})
	}
	return files
}

// onlyReads reports whether the call is lines that are known to change nothing and reach nowhere.
func (w *work) onlyReads() bool {
	return w != nil && w.lines != nil && w.files == nil && w.doubt() == "" && !slices.ContainsFunc(w.lines, func(l *line) bool {
		return slices.ContainsFunc(l.Steps, func(s *does.Step) bool { return !s.Only(does.Reads) }) ||
			slices.ContainsFunc(l.Opened, func(a does.Act) bool { return a.Deed != does.Reads })
	})
}

// words says for a reason what a command does, or with no step a redirect. With no act it just names the program.
func (w *work) words(step *does.Step, act does.Act) string {
	subject := "a command"
	switch {
	case w.edition < 2:
		return ""
	case step == nil:
		subject = "a redirect"
	case act.Subject != "":
		subject = act.Subject
	case step.Label != "" && !w.nameless:
		subject = "`" + step.Label + "`"
	}
	if act.Deed == "" {
		return "it runs " + subject
	}
	return subject + " " + act.Deed.Words()
}

func (w *work) locate(path string) paths.Place {
	place, ok := w.places[path]
	if !ok {
		place = w.frame.Locate(path)
		w.places[path] = place
	}
	return place
}

func (w *work) place(f shell.File) paths.Place {
	if f.Unresolved {
		return paths.Place{Lost: true}
	}
	return w.locate(f.Path)
}
