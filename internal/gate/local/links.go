package local

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/paths"
)

// A call that needs more than this is refused, since a link that was missed could grant it.
const (
	maxLookups = 200_000
	maxLinks   = 1000
	tooMany    = "the call names too many files to check for symbolic links; name fewer, or narrow its globs"
)

// disk remembers what has been looked up for one call.
type disk struct {
	entries map[string]entry
	lookups int
	overrun bool
}

type entry struct {
	folder bool
	target string
}

func native(p paths.Path) string {
	if runtime.GOOS != "windows" {
		return p.String()
	}
	if len(p) > 0 && filepath.VolumeName(p[0]) != "" {
		return p[0] + `\` + strings.Join(p[1:], `\`)
	}
	return "" // Looking at a share would send the user's credentials to a host that the model chose.
}

func (d *disk) spend(n int) bool {
	d.lookups += n
	d.overrun = d.overrun || d.lookups > maxLookups
	return !d.overrun
}

func (d *disk) look(p paths.Path) entry {
	if !d.spend(len(p) / 32) { // A deep path takes time even if it is known.
		return entry{}
	}
	name := native(p)
	e, known := d.entries[name]
	// Links under /proc and /dev/fd lead elsewhere for this process than for the tool.
	perProcess := strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/dev/std") || strings.HasPrefix(name, "/dev/fd/")
	if known || wild.Reserved(name) || perProcess || !d.spend(1) {
		return e
	}
	if info, err := os.Lstat(name); err == nil {
		e.folder = info.IsDir()
		if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 { // A Windows junction is irregular.
			e.target, _ = os.Readlink(name)
		}
	}
	d.entries[name] = e
	return e
}

// findLinks lists the links on the way to every file of the call. Those of a file that does
// not exist yet are the ones to its nearest folder that does.
func (s *survey) findLinks() {
	frame := paths.NewFrame(*s.host, s.cwd)
	frame.Link = func(p paths.Path) string {
		target := s.look(p).target
		if target != "" {
			if s.host.Links == nil {
				s.host.Links = map[string]string{}
			}
			s.host.Links[native(p)] = target
			s.overrun = s.overrun || len(s.host.Links) > maxLinks
		}
		return target
	}
	all, opened := s.texts, map[string]bool{}
	for _, f := range s.files {
		all, opened[f.Path] = append(all, f.Path), s.commands != nil
	}
	slices.Sort(all)
	for _, path := range slices.Compact(all) {
		s.expand(frame, path, 0, opened[path])
	}
	if s.overrun {
		s.host.Links = nil
	}
}

// expand follows a path, and the links and folders that its first wildcard matches. It does
// not go through all the folders of a ** or a find, which follow no links unless told to.
// If a command opens the files that it matches, the host lists them.
func (s *survey) expand(frame *paths.Frame, path string, depth int, opened bool) {
	if path == "" || !s.spend(1) || depth > 32 {
		return
	}
	for _, p := range frame.Locate(path).Real {
		at := slices.IndexFunc(p, wild.Has)
		if at < 0 && depth > 0 && opened {
			s.matched(native(p))
		}
		if at < 0 || p[at] == paths.Deep {
			continue
		}
		found, _ := os.ReadDir(native(p[:at])) // The shell matches nothing in a folder that it cannot read.
		s.spend(len(found))
		for _, e := range found {
			switch match := slices.Concat(p[:at], paths.Path{e.Name()}, p[at+1:]); {
			case wild.Reserved(e.Name()) || !wild.Meet(p[at], e.Name()):
			case !e.Type().IsRegular():
				s.expand(frame, native(match), depth+1, opened)
			case opened && at == len(p)-1:
				s.matched(native(match))
			}
		}
	}
}

// below lists the files in a folder, at any depth.
func (d *disk) below(folder paths.Place) (files []string) {
	for _, top := range folder.Real {
		_ = filepath.WalkDir(native(top), func(name string, _ fs.DirEntry, _ error) error { // What cannot be listed, no glob matches.
			if !d.spend(1) {
				return fs.SkipAll
			}
			if name != native(top) && !wild.Reserved(name) {
				files = append(files, name)
			}
			return nil
		})
	}
	return files
}
