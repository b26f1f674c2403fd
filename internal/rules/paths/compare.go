package paths

import (
	"slices"

	"github.com/bridle/bridle/internal/base/wild"
)

// Covers reports whether p is sure to grant every file that q does.
func (p Pattern) Covers(q Pattern) bool {
	return p.Anchor == q.Anchor && p.Up == q.Up && covers(p.Names, q.Names)
}

// Restricts reports whether p, in a rule that restricts, is sure to match wherever q does. Covering
// is not enough: a folder on the way to a zone, and a path that ends like it, may match too.
func (p Pattern) Restricts(q Pattern) bool {
	switch tree := len(p.Names) - 1; {
	case !p.Covers(q) || p.Floats() != q.Floats():
		return false
	case p.Floats():
		return true
	case p.Anchor == Top:
		return slices.Equal(p.Names, q.Names)
	default:
		return !slices.ContainsFunc(p.Names[:max(0, tree)], wild.Has)
	}
}
