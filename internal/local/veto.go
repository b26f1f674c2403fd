package local

import (
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/cond"
	"github.com/bridle/bridle/internal/paths"
	"github.com/bridle/bridle/internal/shell"
	"github.com/bridle/bridle/internal/wild"
)

// A ward is one protected path.
type ward struct {
	name string
	// self is the path, and tree that with all that is in it.
	self, tree paths.Zone
	folder     bool
}

func (m Machine) veto(s *survey) string {
	if s.overrun {
		return tooMany
	}
	frame := paths.NewFrame(*s.host, s.cwd)
	frame.Link = func(p paths.Path) string { return s.look(p).target }
	var wards []ward
	for _, name := range m.Protected {
		if name == "" {
			continue
		}
		place := frame.Locate(name)
		folder := slices.ContainsFunc(place.Real, func(p paths.Path) bool { return s.look(p).folder })
		for _, zone := range place.Zones() {
			wards = append(wards, ward{name, zone, zone.Tree(), folder})
		}
	}
	for _, c := range s.commands {
		if isBridle(c, frame, wards) && changes(c.Words[1:]) {
			return "the call runs a Bridle command that changes what guards the agent; a person must run it"
		}
	}
	for _, f := range s.files {
		for _, path := range s.readings(f) {
			place := frame.Locate(path)
			for _, w := range wards {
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

func (s *survey) harms(f shell.File, place paths.Place, w ward) bool {
	// A look at all the files of some sort, as in `wc -l *.yaml`, is not aimed at a protected one.
	broad := f.Effect == shell.Reads && strings.ContainsAny(path.Base(f.Path)[:1], wild.All)
	switch {
	case w.tree.Has(place) == cond.True || w.folder && w.tree.Has(place) == cond.Unknown && (!broad || w.self.Has(place) == cond.False):
		return true
	case w.self.Has(place) != cond.False:
		return !broad
	case f.Effect == shell.Receives:
		return w.self.Under(place) && slices.ContainsFunc(place.Real, func(p paths.Path) bool { return !s.look(p).folder })
	}
	return f.Effect == shell.Removes && w.self.Under(place)
}
