package paths

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/wild"
)

// Past these limits a path is lost.
const (
	MaxBytes = 4096
	maxNames = 128
	maxHops  = 64
)

// A Frame is what a call's paths are relative to.
type Frame struct {
	// Link returns what a symbolic link holds, or "" if there is none at a path.
	Link func(Path) string

	root, home, temp Path
	// cwd keeps its "..", which may come after a link.
	cwd []string
	// cwdLost says that the call's cwd cannot be resolved, and cwdUnknown that it gave neither that nor a root.
	cwdLost, cwdUnknown bool
	windows             bool
	links               []Path
}

// NewFrame returns the frame of a call. Any part of host may be empty, and so may cwd.
func NewFrame(host intent.Host, cwd string) *Frame {
	f := &Frame{root: Path{someRoot}, home: Path{someHome}, windows: isWindows(host.Root) || host.Root == "" && isWindows(cwd)}
	if names, ok := f.absolute(host.Root); ok {
		f.root = clean(names)
	}
	if names, ok := f.absolute(host.Home); ok {
		f.home = clean(names)
	}
	if names, ok := f.absolute(host.Temp); ok {
		f.temp = clean(names)
	}
	f.cwd, f.cwdUnknown = f.root, cwd == "" && f.root.start() != ""
	names, ok := f.names(cwd, f.windows)
	f.cwd, f.cwdLost = names, !ok || wild.Reserved(cwd) || len(cwd) > MaxBytes
	if len(host.Links) > 0 {
		targets := make(map[string]string, len(host.Links))
		for _, link := range slices.Sorted(maps.Keys(host.Links)) {
			if names, ok := f.absolute(link); ok {
				f.links = append(f.links, clean(names))
				targets[clean(names).String()] = host.Links[link]
			}
		}
		f.Link = func(p Path) string { return targets[p.String()] }
	}
	return f
}

func isWindows(text string) bool { return hasDrive(text) || strings.HasPrefix(text, `\\`) }

// split returns the names in text, and whether they start from the top.
func split(text string, windows bool) (names []string, absolute bool) {
	if windows {
		text = strings.TrimPrefix(strings.ReplaceAll(text, `\`, "/"), "//?/")
		if len(text) > 2 && text[0] == '/' && text[2] == '/' && hasDrive(text[1:2]+":") { // as Git's bash writes a drive
			text = text[1:2] + ":" + text[2:]
		}
		if hasDrive(text) {
			return strings.Split(strings.ToUpper(text[:2])+"/"+text[2:], "/"), true
		}
	}
	return strings.Split(text, "/"), strings.HasPrefix(text, "/")
}

func (f *Frame) absolute(text string) ([]string, bool) {
	names, absolute := split(text, f.windows)
	return names, absolute && !wild.Reserved(text)
}

// names returns the whole way to a file, with its "..", unless the start of it is unknown.
func (f *Frame) names(text string, windows bool) ([]string, bool) {
	names, absolute := split(text, windows)
	switch {
	case absolute && windows && hasDrive(text) && !strings.HasPrefix(text[2:], "/") && !strings.HasPrefix(text[2:], `\`):
		return names, !f.windows // C:name starts from a folder that the drive remembers.
	case absolute && f.windows && names[0] == "" && len(names) > 1 && names[1] != "" && len(f.root) > 0 && hasDrive(f.root[0]):
		return slices.Concat(f.root[:1], names), true
	case absolute:
		return names, true
	case names[0] == "~":
		return slices.Concat(f.home, names[1:]), true
	}
	return slices.Concat(f.cwd, names), !f.cwdLost && !strings.HasPrefix(text, "~")
}

// A Place is every file that one path in a call may mean.
type Place struct {
	// Real is where it leads. Programs differ on such as backslashes and a ".." after a link,
	// so there may be several.
	Real []Path
	// Lost says that it may also lead anywhere else.
	Lost bool
	// sure holds Real and the path as written, folded.
	sure []Path
	// linked holds the targets of the links that a glob matches, and maybe the same, folded.
	linked, maybe []Path
}

// Locate finds a path that may be relative, begin with ~, or hold wildcards.
func (f *Frame) Locate(text string) (p Place) {
	if len(text) > MaxBytes {
		return Place{Lost: true}
	}
	f.locate(&p, text, f.windows)
	if !f.windows && (strings.Contains(text, `\`) || hasDrive(text)) {
		f.locate(&p, text, true)
	}
	// Some tools trim a path, and some take ~ for a name.
	if bare := strings.Trim(text, " \t\r\n'\""); bare != text {
		f.locate(&p, bare, f.windows)
	}
	if strings.HasPrefix(text, "~/") && strings.Contains(text, "..") {
		f.locate(&p, "./"+text, f.windows)
	}
	if len(text) > 5 && strings.EqualFold(text[:5], "file:") {
		if u, err := url.Parse(text); err == nil && u.Path != "" && !wild.Reserved(u.Path) {
			f.locate(&p, u.Path, f.windows)
		} else {
			p.Lost = true
		}
	}
	return p
}

func (f *Frame) locate(p *Place, text string, windows bool) {
	names, ok := f.names(text, windows)
	if !ok || len(names) > maxNames || climbs(names) {
		p.Lost = true
		return
	}
	written := clean(names)
	p.sure = append(p.sure, written.folded())
	for _, way := range [][]string{written, names} {
		end, ok := f.follow(way)
		p.Lost = p.Lost || !ok
		if !ok || end.among(p.Real) {
			continue
		}
		p.Real = append(p.Real, end)
		if !slices.Equal(end, written) {
			p.sure = append(p.sure, end.folded())
		}
		f.branch(p, end)
	}
}

// climbs reports whether wildcards leave in doubt how many folders a path goes up.
// Some shells let .* match "..".
func climbs(names []string) bool {
	globbed := false
	for i, name := range names {
		if globbed && name == ".." || i < len(names)-1 && strings.HasPrefix(name, ".") && wild.Has(name) && wild.Meet(name, "..") {
			return true
		}
		globbed = globbed || wild.Has(name)
	}
	return false
}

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
		hops++
		if hops > maxHops || len(at)+len(way)+len(names) > 2*maxNames || wild.Reserved(target) {
			return nil, false
		}
		at, names = at[:depth], slices.Concat(way, names)
		if absolute {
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
			if !ok || len(p.linked) >= maxHops {
				p.Lost = true
				return
			}
			if !end.among(p.linked) {
				p.linked, p.maybe = append(p.linked, end), append(p.maybe, end.folded())
				f.branch(p, end)
			}
		}
	}
}
