package does

import (
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/shell"
)

// outputOption matches the usual names of an option that says where a tool puts what it makes.
var outputOption = lazy(`^(-o|-B$|(?i:-+(out|dest|prefix|target-?dir|basetemp|` +
	`.*(profile|destination|xml)$|.*(out|output)-?(dir|file|path)?$)))`)

// build runs the project's code, which may open any operand.
func (s *step) build() {
	s.do(Builds, s.Folders...)
	s.openOperands()
}

// openOperands leaves out a file of variables, which a program loads and does not show.
func (s *step) openOperands() {
	loaded := s.values("--env-file --env-file-if-exists")
	s.open(slices.DeleteFunc(slices.Clone(s.Operands), func(f shell.File) bool {
		return slices.ContainsFunc(loaded, func(o shell.Option) bool { return o.Place == f.Word })
	})...)
	for _, o := range s.Options() {
		if outputOption().MatchString(o.Name) {
			s.do(Writes, likely(s.operandsAt(o.Place))...)
		}
	}
}

// task is for a tool whose operands say what it does, and targets for one to which each is a task of its own.
func (s *step) task(args arguments) {
	s.build()
	if s.name == "npm" { // The word of its row is the task's name.
		args = s.Arguments()
	}
	s.command(first(args), rest(args))
}

func (s *step) targets(args arguments) {
	s.build()
	s.eachTask(args)
	installs := func(a shell.Argument) bool { return among("install uninstall", a.String()) }
	if among("make gmake ninja", s.name) && slices.ContainsFunc(args, installs) {
		s.harm(Installs)
	}
	isInput := func(o shell.Option) bool { return among("- /dev/stdin", o.Value.String()) }
	if s.may("--eval -E") || slices.ContainsFunc(s.values("-f --file"), isInput) {
		s.unknown()
	}
}

// script is for a package manager, which runs a script of that name, or else a file or a program.
func (s *step) script(args arguments) {
	switch name := first(args).String(); {
	case among("run run-script", name):
		s.script(args[1:])
	case s.name != "npm" && !among(scriptNames, name) && table()[name] != nil:
		s.do(Builds, s.Folders...)
		s.lookUp(name, args[1:])
	case s.name == "bun" && (strings.Contains(name, "/") || path.Ext(name) != ""):
		s.runs(args)
	case among("create dlx", name) && s.name != "npm":
		s.unknown()
	default:
		s.build()
		s.command(first(args), rest(args))
	}
}

// scriptNames are usual for a script, though programs have them too.
const scriptNames = "test build fmt type serve watch cover coverage install link set"

func first(args arguments) shell.Word {
	if len(args) == 0 {
		return shell.Word{}
	}
	return args[0].Word
}

func rest(args arguments) arguments { return args[min(1, len(args)):] }

// runs is for an interpreter whose first operand is a program of the project's.
func (s *step) runs(args arguments) {
	for len(args) > 1 && args[0].Maybe && args[0].Known() && !strings.ContainsAny(args[0].String(), "./") {
		args = args[1:] // It is an option's value.
	}
	if name := first(args).String(); name == "" || name == "-" || strings.Contains(name, ":") || strings.HasPrefix(name, "/dev/") {
		s.unknown()
		return
	}
	s.runFile(args[0].Word, args[1:])
	if args[0].Maybe && len(args) > 1 && path.Ext(args[1].String()) != "" && path.Ext(args[0].String()) != path.Ext(args[1].String()) {
		s.runFile(args[1].Word, args[2:])
	}
}

func (s *step) runFile(program shell.Word, args arguments) {
	s.do(Builds, s.Files(program)...)
	s.openOperands()
	s.command(program, args)
	if s.reading.downloaded {
		s.unknown()
	}
}

func (s *step) shell(args arguments) {
	switch {
	case s.Wraps():
		s.look(s.Operands...)
	case len(s.Words) > 2 && s.Words[1].String() == "-n":
		s.look(s.Operands...)
	default:
		s.runs(args)
	}
}

// setups are the ends of the paths of files that just put a language's tools within reach.
var setups = strings.Fields("/bin/activate /Scripts/activate /.nvm/nvm.sh /.cargo/env /.asdf/asdf.sh /profile.d/conda.sh")

func (s *step) source(args arguments) {
	name := first(args).String()
	if !first(args).Known() || !slices.ContainsFunc(setups, func(end string) bool { return strings.HasSuffix(name, end) }) {
		s.runs(args)
		return
	}
	s.do(Builds, s.Folders...)
	s.reading.inVenv = s.reading.inVenv || strings.HasSuffix(name, "/activate")
}

// pip installs for the whole machine, unless it is plain that it serves the project.
func (s *step) pip(args arguments) {
	program := "/" + s.Words[0].String()
	inVenv := s.reading.inVenv && !isInstalled(s.Words[0]) || s.wrappedBy(projectRunners) ||
		strings.Contains(program, "venv/") || strings.Contains(program, "/env/")
	if inVenv || s.may("-r -e --requirement --editable") && len(s.values("-r -e --requirement --editable")) >= len(args) {
		s.build()
	} else {
		s.harm(Installs)
	}
}

// kill may stop a job, or a process by its number. It asks about a group of them, or all.
func (s *step) kill(arguments) {
	for i, w := range s.Words[1:] {
		text, known := w.Code()
		isSignal := i == 0 && len(s.Words) > 2
		if !known || !isSignal && strings.HasPrefix(text, "-") && text != "-l" || w.Known() && among("0 1", text) {
			s.do(Administers, anywhere)
		}
	}
	s.do(Builds)
}

// devServers are parts of the command lines of what agents start and stop while they work.
var devServers = lazy(`\b(vite|next|nuxt|astro|webpack|storybook|nodemon|tsx|jest|vitest|playwright|uvicorn|gunicorn|flask|` +
	`streamlit|runserver|pytest|http\.server|wrangler|run dev|dev)\b|\w\.(js|mjs|ts|py)\b|\b(target|build|dist|tmp)/\w`)

func (s *step) pkill(args arguments) {
	pattern := first(args).String()
	if len(args) == 1 && args[0].Known() && s.allListed() && devServers().MatchString(pattern) && !strings.Contains(pattern, "|") {
		s.do(Builds)
	} else {
		s.do(Administers, anywhere)
	}
}
