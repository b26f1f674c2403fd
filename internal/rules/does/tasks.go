package does

import (
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/shell"
)

// outputOption matches the usual names of an option that says where a tool puts what it makes.
var outputOption = lazy(`(?i)^(-o|-+(out|dest|prefix|target-?dir|.*profile$|.*(out|output)-?(dir|file|path)?$))`)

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
	s.named(s.withRow(args), false)
}

func (s *step) targets(args arguments) {
	s.build()
	s.named(args, true)
	installs := func(a shell.Argument) bool { return among("install uninstall", a.String()) }
	if among("make gmake ninja", s.name) && slices.ContainsFunc(args, installs) {
		s.do(Installs)
	}
	isInput := func(o shell.Option) bool { return among("- /dev/stdin", o.Value.String()) }
	if s.may("--eval -E") || slices.ContainsFunc(s.values("-f --file"), isInput) {
		s.unknown()
	}
}

// withRow puts back the word of a row such as npm test, since it names the task.
func (s *step) withRow(args arguments) arguments {
	if s.name == "npm" {
		return s.Arguments()
	}
	return args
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
		s.named(args, false)
	}
}

// scriptNames are usual for a script, though programs have them too.
const scriptNames = "test build fmt type serve watch cover coverage env install link set"

func first(args arguments) shell.Word {
	if len(args) == 0 {
		return shell.Word{}
	}
	return args[0].Word
}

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
	name := shell.Literal(path.Base(program.String()), false)
	s.named(append(arguments{{Word: name}}, args...), false)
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
func (s *step) pip(arguments) {
	inVenv := s.reading.inVenv || s.wrappedBy(projectRunners) || strings.Contains(s.Words[0].String(), "env/")
	if inVenv || s.may("-r -e --requirement --editable") {
		s.build()
	} else {
		s.change(Installs, s.Operands...)
	}
}

// Words in the names of tasks and scripts.
const (
	outward = "deploy deployment redeploy publish push upload ship promote rollout send notify provision apply " +
		"vercel netlify surge"
	destructive = "drop reset flush wipe purge destroy nuke truncate teardown rollback downgrade delete prune fresh erase rm rimraf"
	// These are outward, unless it is a build that is so named.
	live     = "release prod production staging live remote"
	building = "build compile bundle assemble package dist start dev serve preview"
	// A task that begins with one of these looks at things, whatever else its name says.
	checking = "test tests spec e2e lint check typecheck format fmt verify validate bench benchmark coverage debug repro"
	// These are destructive beside one of the next.
	emptying = "clear clean restore recreate load down refresh undo revert zero"
	data     = "db database migrate migration migrations schema ecto"
)

var wordPattern = lazy(`[A-Z]?[a-z0-9]+|[A-Z0-9]+`)

func wordsOf(name string) []string {
	words := wordPattern().FindAllString(name, 32)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

func hasAny(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return among(list, word) })
}

func isCheck(words []string) bool {
	return len(words) > 0 && !hasAny(words, "and then") &&
		(among(checking, words[0]) || hasAny(words[1:], "test spec") && !hasAny(words, data))
}

// named judges a task by the words of its name and arguments, since what it runs is not known.
// With each, every argument is a task. Otherwise those after a check, such as test, just pick what it checks.
func (s *step) named(args arguments, each bool) {
	var words []string
	checks := false
	for i, a := range args {
		text := a.String()
		_, settled := a.Code()
		if !settled && (i == 0 || each || a.Loose()) && !strings.Contains(text, "=") && !strings.Contains(text, "*") {
			s.unknown()
		}
		isData := i > 0 && (strings.ContainsAny(text, " \n") || !each && (strings.Contains(text, "/") || path.Ext(text) != ""))
		if variable, value, assigns := strings.Cut(text, "="); assigns {
			words = append(words, stage(variable, value)...)
		} else if isCheck(wordsOf(text)) && !a.Maybe && (i == 0 || each) {
			checks = true
		} else if !isData && (each || !checks) {
			words = append(words, wordsOf(text)...)
		}
	}
	if !checks {
		words = append(words, s.settings()...)
	}
	switch {
	case hasAny(words, destructive) && !hasAny(words, "cache"), hasAny(words, emptying) && hasAny(words, data):
		s.do(Discards, s.Folders...)
	case hasAny(words, outward), hasAny(words, live) && (!hasAny(words, building) || each && slices.ContainsFunc(args, isLive)):
		s.do(Publishes, s.Folders...)
	}
}

func isLive(a shell.Argument) bool { return among(live, a.String()) }

// settings returns the words in a command's options and variables that may say what it does, or where.
func (s *step) settings() (words []string) {
	for _, o := range s.Options() {
		option := wordsOf(o.Name)
		if strings.HasPrefix(o.Name, "--") && len(option) > 0 && !among("no skip release", option[0]) && !hasAny(option, "debugging") {
			words = slices.Concat(words, option, stage(o.Name, o.Value.String()))
		}
	}
	for _, w := range s.Assigns {
		if variable, value, _ := strings.Cut(w.String(), "="); variable != "NODE_ENV" {
			words = append(words, stage(variable, value)...)
		}
	}
	return words
}

// stage returns the words of a setting's value if it picks an environment, as RAILS_ENV=production does.
func stage(name, value string) []string {
	if hasAny(wordsOf(name), "env environment stage settings") && !hasAny(wordsOf(name), "file") {
		return wordsOf(value)
	}
	return nil
}

// kill may stop a job, or a process by its number. It asks about a group of them, or all.
func (s *step) kill(arguments) {
	for i, w := range s.Words[1:] {
		text, known := w.Code()
		isSignal := i == 0 && len(s.Words) > 2
		if !known || !isSignal && strings.HasPrefix(text, "-") && text != "-l" || w.Known() && among("0 1", text) {
			s.do(Administers)
		}
	}
	s.do(Builds)
}

// devServers are parts of the command lines of what agents start and stop while they work.
var devServers = lazy(`\b(vite|next|nuxt|astro|webpack|storybook|nodemon|tsx|jest|vitest|playwright|uvicorn|gunicorn|flask|` +
	`streamlit|runserver|pytest|http\.server|wrangler|run dev|dev)\b|\w\.(js|mjs|ts|py)\b`)

func (s *step) pkill(args arguments) {
	pattern := first(args).String()
	if len(args) == 1 && args[0].Known() && s.allListed() && devServers().MatchString(pattern) && !strings.Contains(pattern, "|") {
		s.do(Builds)
	} else {
		s.do(Administers)
	}
}
