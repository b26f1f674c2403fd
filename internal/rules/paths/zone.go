package paths

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Zone is the files that a pattern restricts, in any spelling that some file system accepts.
type Zone struct {
	names Path
	// cwdUnknown says that a relative path may start anywhere in the project.
	cwdUnknown bool
}

// Zone places a pattern in the frame.
func (f *Frame) Zone(p Pattern) Zone {
	if p.floats() {
		return Zone{names: p.folded}
	}
	return Zone{f.base(p).folded().with(p.folded...), f.cwdUnknown}
}

// Zones returns a zone for each file that p may be.
func (p Place) Zones() (zones []Zone) {
	for _, file := range p.sure {
		zones = append(zones, Zone{names: file})
	}
	return zones
}

// Tree returns z with all that lies in it.
func (z Zone) Tree() Zone { return Zone{z.names.with(Deep), z.cwdUnknown} }

// Has says whether a place is in the zone. It leaves aside that the place may be lost.
func (z Zone) Has(p Place) (t cond.Truth) {
	for _, file := range p.sure {
		t = max(t, z.has(file))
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
	case file.isGlob() && meet(z.names, file), z.mayStartWithin(file), !z.sharesStart(file) && z.endsLike(file):
		return cond.Unknown
	}
	return cond.False
}

// sharesStart reports whether the zone and a file are known to start from the same folder.
func (z Zone) sharesStart(file Path) bool {
	return z.names.start() == file.start() && file.start() != someParent
}

// mayStartWithin reports whether a file's unknown first folder may be one that the zone names,
// as it may for config/key and svc/config/**.
func (z Zone) mayStartWithin(file Path) bool {
	if file.start() == "" || z.sharesStart(file) && (file.start() != someRoot || !z.cwdUnknown) {
		return false
	}
	return slices.ContainsFunc(z.names.tails(), func(tail Path) bool { return meet(tail, file[1:]) })
}

// endsLike reports whether a file ends in the zone's names, as /app/src/a does for src/** with no root.
func (z Zone) endsLike(file Path) bool {
	endsIn := func(names Path) bool { return meet(Path{Deep}.with(names...), file) }
	if z.names.start() != "" {
		return endsIn(z.names[1:])
	}
	for i, name := range z.names {
		if hasText(name) && endsIn(z.names[i:]) {
			return true
		}
		if wild.Has(name) {
			break
		}
	}
	return false
}

// tails returns each end of p that has more than wildcards. The others would fit a path whatever its names.
func (p Path) tails() (tails []Path) {
	for i := 0; slices.ContainsFunc(p[i:], hasText); i++ {
		if p[i:].start() == "" {
			tails = append(tails, p[i:])
		}
	}
	return tails
}

func hasText(name string) bool { return strings.Trim(name, wild.All) != "" }

// Under reports whether a place may be a folder on the way to the zone.
func (z Zone) Under(p Place) bool {
	for n, name := range z.names {
		way := Zone{z.names[:n], z.cwdUnknown}
		isWay := func(folder Path) bool { return meet(folder, way.names) || way.mayStartWithin(folder) }
		if slices.ContainsFunc(slices.Concat(p.sure, p.maybe), isWay) {
			return n > 0 || !isDeep(name)
		}
		if isDeep(name) {
			break
		}
	}
	return false
}
