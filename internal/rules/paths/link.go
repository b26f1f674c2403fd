package paths

import (
	"slices"

	"github.com/bridle/bridle/internal/base/wild"
)

// follow walks names as the kernel does. It fails in a loop of links, and at those under
// /proc, which lead elsewhere for each process.
func (f *Frame) follow(names []string) (at Path, ok bool) {
	for hops := 0; len(names) > 0; {
		name, depth := names[0], len(at)
		at, names = at.step(name), names[1:]
		if len(at) > 2 && at[0] == "proc" && (name == "cwd" || name == "root" || name == "fd") {
			return nil, false
		}
		if f.Link == nil || len(at) <= depth {
			continue
		}
		target := f.Link(at)
		if target == "" {
			continue
		}
		way, absolute := split(target, f.windows)
		if hops++; hops > maxHops || len(at)+len(way)+len(names) > 2*maxNames || wild.Reserved(target) {
			return nil, false
		}
		if at, names = at[:depth], slices.Concat(way, names); absolute {
			at = nil
		}
	}
	return at, true
}

// branch adds where a glob leads through each of the known links that it matches.
func (f *Frame) branch(p *Place, glob Path) {
	first := slices.IndexFunc(glob, wild.Has)
	if first < 0 {
		return
	}
	for _, link := range f.links {
		for n := first + 1; n <= len(glob); n++ {
			if len(link) <= first || !meet(glob[:n], link) {
				continue
			}
			rest := glob[n:]
			if isDeep(glob[n-1]) {
				rest = glob[n-1:]
			}
			end, ok := f.follow(link.with(rest...))
			if !ok || len(p.reached) >= maxHops {
				p.Lost = true
				return
			}
			if !slices.ContainsFunc(p.reached, func(q Path) bool { return slices.Equal(q, end) }) {
				p.reached, p.maybe = append(p.reached, end), append(p.maybe, end.folded())
				f.branch(p, end)
			}
		}
	}
}
