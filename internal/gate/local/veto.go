package local

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A protectedPath is one of Machine.Protected.
type protectedPath struct {
	name string
	// self is the path, and tree that with all that is in it.
	self, tree paths.Zone
	// contents lists what is in it now, if it is a folder.
	contents func() []paths.Zone
}

func (s *survey) frame(cwd string) *paths.Frame {
	frame := paths.NewFrame(*s.host, cwd)
	frame.Link = func(p paths.Path) string { return s.look(p).target }
	return frame
}

func (s *survey) protect(protected []string) (guarded []*protectedPath) {
	frame := s.frame("")
	for _, name := range protected {
		if name == "" {
			continue
		}
		place := frame.Locate(name)
		for _, zone := range place.Zones() {
			guarded = append(guarded, &protectedPath{name: name, self: zone, tree: zone.Tree(), contents: sync.OnceValue(func() (zones []paths.Zone) {
				for _, file := range s.below(place) {
					zones = append(zones, frame.Locate(file).Zones()...)
				}
				return zones
			})})
		}
	}
	return guarded
}

func (m Machine) veto(s *survey) string {
	if s.overrun {
		return tooMany
	}
	frame, guarded := s.frame(s.cwd), s.protect(m.Protected)
	for _, c := range s.commands {
		if isBridle(c, frame, guarded) && changes(c.Words[1:]) {
			return "the call runs a Bridle command that changes what guards the agent; a person must run it"
		}
	}
	for _, f := range s.files {
		if s.overrun {
			break
		}
		for _, name := range s.readings(f) {
			place := frame.Locate(name)
			if place.Lost {
				place = frame.Locate(path.Clean(name))
			}
			for _, w := range guarded {
				if s.harms(f, place, w) {
					return "the call touches " + w.name + ", which belongs to Bridle or its hook; a person must do that"
				}
			}
		}
	}
	if s.overrun {
		return tooMany
	}
	return ""
}

// readings tries the known end of an unresolved path in the folders that a variable most often holds.
func (s *survey) readings(f shell.File) []string {
	switch {
	case f.Path == "":
		return nil
	case f.Unresolved && strings.HasPrefix(f.Path, "./") && strings.Trim(f.Path, "./"+wild.All) != "":
		return []string{f.Path, s.host.Root + "/" + f.Path, "~/" + f.Path}
	}
	return []string{f.Path}
}

func (s *survey) harms(f shell.File, place paths.Place, w *protectedPath) bool {
	// A look at all the files of some sort, as in `wc -l *.yaml`, is not aimed at a protected one.
	broad := f.Effect == shell.Reads && strings.ContainsAny(path.Base(f.Path)[:1], wild.All)
	switch within := w.tree.Has(place); {
	case within == cond.True:
		return true
	case within == cond.Unknown && (!broad || !isRecursive(f.Path)) &&
		slices.ContainsFunc(w.contents(), func(z paths.Zone) bool { return z.Has(place) != cond.False }):
		return true
	case w.self.Has(place) != cond.False:
		return !broad
	case f.Effect == shell.Receives:
		return w.self.Under(place) && slices.ContainsFunc(place.Real, func(p paths.Path) bool { return !s.look(p).folder })
	}
	return f.Effect == shell.Removes && w.self.Under(place)
}

func isRecursive(glob string) bool {
	return strings.Contains(glob, paths.Deep) || strings.Contains(glob, wild.Star+wild.Star)
}
