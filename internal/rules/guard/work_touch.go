package guard

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// touches returns those of a line's files that may be in the zones.
func (s *search) touches(files []shell.File) (found []touch) {
	for _, f := range files {
		if t := s.inZones(f); t != cond.False {
			found = append(found, touch{f, t})
		}
	}
	return found
}

// named is touches for a declared path.
func (s *search) named(f file) []touch {
	if t := inAny(s.zones, f.Place); t != cond.False {
		return []touch{{shell.File{Path: f.text}, t}}
	}
	return nil
}

func (s *search) inZones(f shell.File) (t cond.Truth) {
	place := s.place(f)
	if place.Lost {
		t = cond.Unknown
	}
	for _, z := range s.zones {
		has := z.Has(place)
		if has == cond.Unknown && s.edition >= 2 && !place.Lost {
			has = s.globIn(z, f, place)
		}
		// Going through the project is everyday work. Going through a folder above it is not.
		if has == cond.False && f.Deep && z.Under(place) && !s.frame.InProject(place) {
			has = cond.Unknown
		}
		t = max(t, has)
	}
	return t
}

// globIn judges a glob that could take in a file of the zone. As with a search through the project,
// that counts only if it is aimed there, or the host has seen it match one.
func (s *search) globIn(z paths.Zone, f shell.File, place paths.Place) cond.Truth {
	if !wild.Has(f.Path) || !z.Floats() && (!strings.Contains(f.Path, paths.Deep) || !s.frame.InProject(place)) {
		return cond.Unknown
	}
	globs := place.Zones()
	for _, match := range s.host.Matches {
		file := s.locate(match)
		if z.Has(file) != cond.False && inAny(globs, file) != cond.False {
			return cond.Unknown
		}
	}
	return z.Picks(place)
}

func inAny(zones []paths.Zone, place paths.Place) (t cond.Truth) {
	if place.Lost {
		t = cond.Unknown
	}
	for _, z := range zones {
		t = max(t, z.Has(place))
	}
	return t
}

func strongest(touches []touch) (t cond.Truth) {
	for _, each := range touches {
		t = max(t, each.truth)
	}
	return t
}

func distinct(touches []touch) []touch {
	seen := map[touch]bool{}
	return slices.DeleteFunc(touches, func(t touch) bool {
		t.Word = 0
		repeated := seen[t]
		seen[t] = true
		return repeated
	})
}
