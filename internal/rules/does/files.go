package does

import (
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

func (s *step) writes(arguments) {
	s.change(Writes, s.Operands...)
	if len(likely(s.Operands)) == 0 && s.Name != "tee" {
		s.do(Writes, s.Folders...)
	}
}

func (s *step) copies(args arguments) {
	// Which operand comes last is not known if any may be none or several.
	if len(args) < 2 || args[len(args)-1].Splits() && s.Words[len(s.Words)-2].Splits() ||
		s.may("-t --target-directory -l --link -s --symbolic-link -d") || args[len(args)-1].Maybe {
		s.writes(args)
		return
	}
	var sources, targets []shell.File
	for _, f := range s.Operands {
		if f.Word != 0 && f.Word < args[len(args)-1].Place {
			sources = append(sources, f)
		} else {
			targets = append(targets, f)
		}
	}
	s.look(sources...)
	s.change(Writes, slices.Concat(targets, s.whole(args[len(args)-1:]))...)
}

func (s *step) moves(args arguments) {
	s.writes(args)
	s.reading.moved = true
}

func (s *step) mktemp(args arguments) {
	if args == nil && !s.may("-p --tmpdir") || s.may("-t") && s.allListed() {
		s.do(Writes)
	} else {
		s.writes(args)
	}
}

// removes is for a command that takes away whole folders, or many files.
func (s *step) removes(arguments) { s.remove(s.Operands) }

// unlinks takes the removal of files by name for an edit. A glob may take more than was meant.
func (s *step) unlinks(arguments) {
	s.do(Writes)
	for _, f := range s.Operands {
		if f.Unresolved || wild.Has(f.Path) || isDatabase(path.Base(f.Path)) {
			s.remove([]shell.File{f})
		} else {
			s.change(Writes, f)
		}
	}
}

// isDatabase reports whether a file's name is that of a database, which Git is unlikely to hold, and not a test's.
func isDatabase(name string) bool {
	return fitsAny("*.db *.sqlite *.sqlite3 *.duckdb", name) && !strings.Contains(name, "test")
}

func (s *step) find(arguments) {
	s.do(Reads, likely(s.Operands)...)
	if removed := slices.DeleteFunc(slices.Clone(s.Operands), func(f shell.File) bool { return f.Effect != shell.Removes }); len(removed) > 0 {
		s.remove(removed)
	}
}

func (s *step) remove(files []shell.File) {
	s.open(files...)
	s.do(Writes)
	for _, f := range likely(files) {
		if s.reading.expendable(f) {
			s.do(Writes, f)
		} else {
			s.do(Discards, f)
		}
	}
}

// Globs on names. Tools make caches and litter again by themselves. The last are build output only if Git ignores them too.
const (
	caches = "__pycache__ .pytest_cache .mypy_cache .ruff_cache *.egg-info .eslintcache *.tsbuildinfo .DS_Store *.pyc *.pyo " +
		"package-lock.json pnpm-lock.yaml yarn.lock bun.lock"
	litter = "*.o *.orig *.rej *.bak *.tmp *.swp *.log *.prof"
	output = "dist dist-* build build-* _build .build out out-* output target bin obj lib node_modules vendor coverage htmlcov .coverage " +
		".next .nuxt .output .svelte-kit .astro .turbo .vite .parcel-cache .cache cache .gradle .dart_tool .angular .expo .docusaurus " +
		".venv venv .tox .nox tmp .tmp temp generated gen site _site public storybook-static test-results playwright-report " +
		"deps Pods DerivedData cmake-build-* zig-out .zig-cache"
)

func fitsAny(globs, name string) bool {
	return slices.ContainsFunc(strings.Fields(globs), func(glob string) bool {
		return wild.Covers(strings.ReplaceAll(glob, "*", wild.Any), name)
	})
}

// expendable reports whether removing a file loses no work.
func (r *reading) expendable(f shell.File) bool {
	place := r.frame.Locate(f.Path)
	if f.Unresolved || r.moved { // What the host saw there may have been replaced.
		return false
	}
	if r.frame.Disposable(place) {
		return true
	}
	if !r.frame.InProject(place) || len(place.Real) != 1 {
		return false
	}
	names := r.frame.Within(place.Real[0])
	if slices.ContainsFunc(names, func(name string) bool { return fitsAny(caches, name) }) ||
		len(names) > 0 && wild.Has(names[len(names)-1]) && fitsAny(litter, names[len(names)-1]) {
		return true
	}
	// The host is asked about the folder that a glob starts from.
	glob := slices.IndexFunc(names, wild.Has)
	if glob >= 0 {
		names, place.Real = names[:glob], []paths.Path{place.Real[0][:len(place.Real[0])-len(names)+glob]}
	}
	if !slices.ContainsFunc(names, func(name string) bool { return fitsAny(output, name) }) {
		return false
	}
	folder := place.Real[0].String()
	r.IfIgnored, r.IfMissing = append(r.IfIgnored, folder), append(r.IfMissing, folder)
	return slices.Contains(r.host.Ignored, folder) || slices.Contains(r.host.Missing, folder)
}

// checkout changes branch, unless it is given paths, whose changes it throws away.
func (s *step) checkout(args arguments) {
	s.do(Writes, s.Folders...)
	dashes := slices.IndexFunc(s.Words, func(w shell.Word) bool { return w.String() == "--" })
	hasPaths := dashes >= 0 && dashes < len(s.Words)-1 || len(args) > 1
	mayBePath := len(args) == 1 && dashes < 0 && !s.may("-b --orphan --detach -t --track")
	if !s.allListed() {
		s.harm(Discards)
	} else if hasPaths || mayBePath && !s.reading.isRevision(s, args[0]) {
		s.change(Discards, s.Operands...)
	}
}

// isRevision reports whether an operand of git is sure not to be a path.
func (r *reading) isRevision(s *step, a shell.Argument) bool {
	name := a.String()
	start, _, _ := strings.Cut(strings.ReplaceAll(name, "^", "~"), "~")
	switch {
	case !a.Known() || strings.ContainsAny(name, `*?[\:`) || strings.Contains(name, ".."):
		return false
	case name == "-" || among("HEAD FETCH_HEAD ORIG_HEAD", start) || len(start) >= 7 && strings.Trim(start, "0123456789abcdef") == "":
		return true
	}
	missing := !r.moved
	for _, f := range s.Files(a.Word) {
		place := r.frame.Locate(f.Path)
		missing = missing && !f.Unresolved && !place.Lost
		for _, file := range place.Real {
			r.IfMissing = append(r.IfMissing, file.String())
			missing = missing && slices.Contains(r.host.Missing, file.String())
		}
	}
	return missing && path.Clean(name) == name
}
