package guard

import (
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// work is the commands that a call runs and the files that it names.
type work struct {
	frame *paths.Frame
	lines []line
	files []file
	// unread is why there may be other lines, and unnamed why there may be other files.
	unread, unnamed cond.Doubt
	// places and lending remember what has been worked out.
	places  map[string]paths.Place
	lending map[*Rule]bool
}

type line struct {
	*shell.Line
	argument string
}

type file struct {
	paths.Place
	argument string
}

// maxFiles bounds the declared paths of a call.
const maxFiles = 10_000

func (r *Rule) onWork() bool { return r.Runs != nil || r.Touches != nil }

func (k *Case) findWork() {
	if k.tool.Shell == nil && k.tool.Paths == nil {
		return
	}
	w := &work{frame: paths.NewFrame(k.call.Hosted(), k.call.Cwd), places: map[string]paths.Place{}, lending: map[*Rule]bool{}}
	for _, argument := range k.tool.Shell {
		switch v, doubt := argument.Get(k.call.Args); {
		case doubt.Cause != 0:
			w.unread = doubt
		case v.Kind == jsonv.String:
			w.lines = append(w.lines, line{shell.Parse(v.Text), string(argument)})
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
		w.files = append(w.files, file{w.locate(v.Text), argument})
	}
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
