package paths

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Zone is the files that a pattern restricts, in any spelling that some file system accepts.
type Zone struct{ names Path }

// Zone places a pattern in the frame.
func (f *Frame) Zone(p Pattern) Zone {
	if p.Floats() {
		return Zone{p.folded}
	}
	return Zone{f.base(p).folded().with(p.folded...)}
}

// Zones returns a zone for each file that p may be.
func (p Place) Zones() (zones []Zone) {
	for _, file := range p.sure {
		zones = append(zones, Zone{file})
	}
	return zones
}

// Tree returns z with all that lies in it.
func (z Zone) Tree() Zone { return Zone{z.names.with(Deep)} }

// Has says whether a place is in the zone. It leaves aside that the place may be lost.
func (z Zone) Has(p Place) (t cond.Truth) {
	for _, file := range p.sure {
		if t = max(t, z.has(file)); t == cond.True {
			return t
		}
	}
	for _, file := range p.maybe {
		t = max(t, min(z.has(file), cond.Unknown))
	}
	return t
}

func (z Zone) has(file Path) cond.Truth {
	switch {
	case covers(z.names, file):
		return cond.True
	case file.isGlob() && meet(z.names, file):
		return cond.Unknown
	case !file.adrift() && !z.names.adrift() || len(file) > 0 && len(z.names) > 0 && file[0] == z.names[0]:
		return cond.False
	}
	// The two start from folders that cannot be related, so the file may be in the zone if it ends alike.
	endsAlike := func(i int) bool { return meet(Path{Deep}.with(z.names[i:]...), file) }
	for i, name := range z.names {
		if z.names.adrift() && i == 0 && endsAlike(1) || !z.names.adrift() && strings.Trim(name, wild.All) != "" && endsAlike(i) {
			return cond.Unknown
		}
		if wild.Has(name) {
			break
		}
	}
	return cond.False
}

// Under reports whether a place may be a folder on the way to the zone.
func (z Zone) Under(p Place) bool {
	for n, name := range z.names {
		if slices.ContainsFunc(slices.Concat(p.sure, p.maybe), func(folder Path) bool { return meet(folder, z.names[:n]) }) {
			return n > 0 || !isDeep(name)
		}
		if isDeep(name) {
			break
		}
	}
	return false
}
