package shell

import (
	"slices"
	"strings"
)

// folders is a set of paths, which may have gaps. It is never changed in place.
type folders []string

func (a folders) or(b folders) folders {
	for _, folder := range b {
		if len(a) >= maxFolders && !slices.Contains(a, folder) {
			folder = gap
		}
		if !slices.Contains(a, folder) {
			a = append(slices.Clip(a), folder)
		}
	}
	return a
}

// into returns where a change to a folder leads from each of a.
func (a folders) into(w Word) (out folders) {
	for _, folder := range a {
		for _, path := range w.paths() {
			path = join(folder, path)
			if len(path) > 1024 {
				path = gap
			}
			out = out.or(folders{path})
		}
	}
	return out
}

func join(folder, path string) string {
	onDrive := len(path) > 2 && path[1] == ':' && (path[2] == '/' || path[2] == '\\')
	if folder == "." || path == "" || strings.ContainsAny(path[:1], "/~"+gap+homeGap) || onDrive {
		return path
	}
	return folder + "/" + path
}

// exits says where the shell may be after a statement that succeeds, and after one that fails.
type exits struct{ ok, failed folders }

func (e exits) either() folders { return e.ok.or(e.failed) }

func (r *reader) stay() exits { return exits{r.here, r.here} }

// A place is where a command runs. What comes later in the line may add to it.
type place struct{ folders folders }

func (r *reader) mark() *place {
	r.places = append(r.places, &place{r.here})
	return r.places[len(r.places)-1]
}

// loseTrack notes that all since a given mark may also have run in some other folder.
func (r *reader) loseTrack(since int) {
	for _, p := range r.places[since:] {
		p.folders = p.folders.or(folders{gap})
	}
	r.here = r.here.or(folders{gap})
}

func (r *reader) loop(body func()) {
	before, since, known, repeats := r.here, len(r.places), r.known, r.repeats
	r.repeats = true
	body()
	r.repeats = repeats
	for name, value := range known {
		if r.known[name] != value {
			r.unsteady = append(slices.Clip(r.unsteady), name)
		}
	}
	r.keepUnchanged(known)
	if len(before.or(r.here)) > len(before) {
		r.loseTrack(since)
	}
}

func (r *reader) changeFolder(c *Command) exits {
	r.moved = true
	args := c.Words[1:]
	for len(args) > 0 && has("-L -P -e --", args[0].text) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 && c.Name == "cd":
		r.usesHome = true
		return exits{folders{"~"}, r.here}
	case len(args) != 1 || c.Name == "popd" || args[0].text == "" || strings.ContainsAny(args[0].text[:1], "-+"):
		return exits{r.here.or(folders{gap}), r.here}
	}
	return exits{r.here.into(args[0]), r.here}
}
