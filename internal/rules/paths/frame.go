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

	root, home Path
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
	// sure holds Real and the path as written, and maybe the targets of the links that a glob
	// matches. Both are folded. reached is maybe as it is spelled.
	sure, maybe, reached []Path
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
		if p.Lost = p.Lost || !ok; !ok || slices.ContainsFunc(p.Real, func(q Path) bool { return slices.Equal(q, end) }) {
			continue
		}
		if p.Real = append(p.Real, end); !slices.Equal(end, written) {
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
