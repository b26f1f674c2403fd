package does

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A step is a Step in the making.
type step struct {
	*Step
	reading *reading
	// name is the program whose rows are being tried. It differs from Name in such as python -m pytest.
	name string
	// depth counts how often that has changed.
	depth int
	// harmed says that all its operands are in Opens.
	harmed bool
}

var (
	plainName = lazy(`^[a-z0-9_.+\[:-]{1,32}$`)
	// version is the end of such as python3.12 and prettier@latest.
	version = lazy(`(\.\d+|@(latest|\^?[\d.]+))$`)
)

func (s *step) judge() {
	if plainName().MatchString(s.Name) {
		s.Label = s.Name
	}
	switch {
	case s.Words == nil:
		s.do(Reads)
	case s.Name == "":
		s.unknown()
	default:
		s.program()
	}
	s.variables()
	if s.Addresses == nil && slices.ContainsFunc(s.Acts, func(a Act) bool { return a.Deed == Sends }) {
		s.reach(address{})
	}
}

func (s *step) program() {
	name, written, args := version().ReplaceAllString(s.Name, ""), s.Words[0], s.Arguments()
	if name == "cargo" && strings.HasPrefix(first(args).String(), "+") { // It picks a toolchain.
		args = args[1:]
	}
	byPath := strings.Contains(written.String(), "/")
	switch known := table()[name] != nil; {
	case s.wrappedBy(downloaders) && byPath && !slices.Contains(knownPackages, version().ReplaceAllString(written.String(), "")):
		s.unknown() // It is anybody's package, whatever its last name.
	case s.wrappedBy(downloaders) && byPath && !known:
		s.build()
	case known && byPath && !s.wrappedBy(downloaders) && !isInstalled(written):
		s.do(Builds, s.Files(written)...)
		s.open(s.Operands...)
		s.lookUp(name, args)
	case known && !s.asksAboutItself():
		s.lookUp(name, args)
	case s.asksAboutItself() && !s.wrappedBy(downloaders) && (!byPath || isInstalled(written)), known:
		s.do(Reads)
	case byPath:
		s.runFile(written, args)
	case s.wrappedBy(projectRunners):
		s.build()
		s.command(written, args)
	default:
		s.unknown()
	}
}

// A wrapper of the first sort fetches a package that is missing. One of the second runs what the project has installed.
var (
	downloaders    = strings.Split("npx,bunx,uvx,npm exec,npm x,pnpm dlx,yarn dlx,bun x,pipx run", ",")
	projectRunners = strings.Split("uv run,poetry run,pipenv run,pdm run,hatch run,rye run,pixi run,bundle exec,pnpm exec,yarn exec", ",")
	knownPackages  = strings.Fields("@biomejs/biome @playwright/test @tailwindcss/cli @angular/cli @nestjs/cli @changesets/cli")
)

func (s *step) wrappedBy(wrappers []string) bool {
	w := s.Wrapper()
	return w != nil && (slices.Contains(wrappers, w.Name) ||
		slices.ContainsFunc(w.Arguments(), func(a shell.Argument) bool { return slices.Contains(wrappers, w.Name+" "+a.String()) }))
}

// isInstalled reports whether a program's path is in one of the machine's own folders for programs.
func isInstalled(program shell.Word) bool {
	folder := path.Dir(program.String())
	inTemporary := strings.Contains(folder, "/tmp/") || strings.Contains(folder, "/folders/")
	return program.Known() && strings.ContainsAny(folder[:1], "/~") && !inTemporary &&
		slices.Contains([]string{"bin", "sbin", "shims", "libexec"}, path.Base(folder))
}

// asksAboutItself reports whether the command is just a program and --version or --help. Some system programs ignore those.
func (s *step) asksAboutItself() bool {
	rows := table()[s.Name]
	return len(s.Words) == 2 && slices.Contains([]string{"--version", "-version", "--help"}, s.Words[1].String()) &&
		(len(rows) != 1 || rows[0].verb != "administers")
}

// lookUp goes through a program's rows.
func (s *step) lookUp(name string, args []shell.Argument) {
	const maxDepth = 4
	s.depth++
	for _, r := range table()[name] {
		t, rest, spelled := r.fits(s.Command, args)
		if t == cond.False || s.depth > maxDepth {
			continue
		}
		acts := len(s.Acts)
		s.name = name
		verbs()[r.verb](s, rest)
		for i := range s.Acts[acts:] {
			if a := &s.Acts[acts+i]; a.Subject == "" {
				a.Subject = "`" + strings.Join(append([]string{name}, spelled...), " ") + "`"
			}
		}
		if t == cond.True {
			return
		}
	}
	s.unknown()
}

func (s *step) do(deed Deed, files ...shell.File) {
	s.Acts = append(s.Acts, Act{Deed: deed, Files: files})
}

// open notes files that the command may do anything to, and read those that it leaves as they are.
func (s *step) open(files ...shell.File) {
	for _, f := range files {
		if f.Effect == shell.Reads {
			f.Effect = 0
		}
		s.Opens = append(s.Opens, f)
	}
}

func (s *step) read(files ...shell.File) {
	for _, f := range files {
		f.Effect = shell.Reads
		s.Opens = append(s.Opens, f)
	}
}

// change is do for the files that a deed changes.
func (s *step) change(deed Deed, files ...shell.File) {
	s.do(deed, likely(files)...)
	s.open(files...)
}

// anywhere is the file of a deed that is done to more than its command's operands, so that no rule's touches can cover it.
var anywhere = shell.File{Unresolved: true}

// harm notes such a deed, by a command that may open any operand.
func (s *step) harm(deed Deed) {
	s.do(deed, anywhere)
	if !s.harmed {
		s.open(s.Operands...)
	}
	s.harmed = true
}

func (s *step) unknown() { s.harm(Unknown) }

func likely(files []shell.File) []shell.File {
	return slices.DeleteFunc(slices.Clone(files), shell.File.Unlikely)
}

// resolved leaves out the words that only running would show. It is for a program whose operands are mostly not files.
func resolved(files []shell.File) []shell.File {
	return slices.DeleteFunc(slices.Clone(files), func(f shell.File) bool { return f.Unresolved })
}

// operandsAt returns the files in the words at some places.
func (s *step) operandsAt(places ...int) []shell.File {
	return slices.DeleteFunc(slices.Clone(s.Operands), func(f shell.File) bool { return !slices.Contains(places, f.Word) })
}

// whole returns the files that some arguments name, each taken as one path.
func (s *step) whole(args []shell.Argument) (files []shell.File) {
	for _, a := range args {
		for _, f := range s.Files(a.Word) {
			f.Word = a.Place
			files = append(files, f)
		}
	}
	return files
}

// values returns the options that have one of some names.
func (s *step) values(names string) []shell.Option {
	return slices.DeleteFunc(slices.Clone(s.Options()), func(o shell.Option) bool { return !among(names, o.Name) })
}

// may reports whether the command may have one of some options.
func (s *step) may(options string) bool {
	return slices.ContainsFunc(strings.Fields(options), func(o string) bool { return s.Has(o) != cond.False })
}

// allListed reports whether every word that is or may be an option is one that the program is known to have.
func (s *step) allListed() bool {
	return !slices.ContainsFunc(s.Options(), func(o shell.Option) bool { return !o.Listed }) &&
		!slices.ContainsFunc(s.Words, shell.Word.Loose) && !slices.ContainsFunc(s.Arguments(), func(a shell.Argument) bool { return a.Maybe })
}

func among(list, item string) bool { return slices.Contains(strings.Fields(list), item) }

// A lazyPattern is compiled when it is first used, since every start of the program would otherwise pay for it.
type lazyPattern func() *regexp.Regexp

func lazy(source string) lazyPattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}
