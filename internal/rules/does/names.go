package does

import (
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/shell"
)

// What a task or a script runs is not known, so it is judged by the words of its name and arguments.
const (
	// No name excuses these.
	shipping = "deploy redeploy publish push"
	outward  = shipping + " deployment upload ship promote rollout send notify provision broadcast jib vercel netlify surge"
	// These are outward unless it is a build that is so named.
	live     = "release prod production staging live remote mainnet s3"
	building = "build compile bundle assemble package dist start dev serve preview"

	destructive = "drop reset flush wipe purge destroy nuke truncate teardown rollback downgrade delete prune fresh erase replant " +
		"rm del rimraf"
	// These are destructive beside a word for data.
	emptying = "clear clean cleanup restore recreate load down refresh undo redo revert zero remove"
	data     = "db database data volumes migrate migration migrations schema fixtures ecto goose dbmate flyway diesel sqlx seed"

	// A task that begins with one of these looks at things, and the words after it say which.
	checking = "test tests spec e2e lint check typecheck format fmt verify validate bench benchmark coverage debug repro"
	// As arguments, these have a tool run code that the line supplies.
	evaluating = "shell dbshell tinker eval repl sql exec"
)

var (
	wordPattern = lazy(`[A-Z]?[a-z0-9]+|[A-Z0-9]+`)
	testFile    = lazy(`[._-](test|spec)\.(py|go|rb|[cm]?[jt]sx?)$`)
	// dropsData matches such code wherever in a command it stands.
	dropsData = lazy(`(?i)\b((drop|truncate) (table|database|schema)|delete from)\b|\b(delete|truncate|drop_all)\(`)
)

func wordsOf(name string) (words []string) {
	for _, word := range wordPattern().FindAllString(name, 32) {
		word = strings.ToLower(word)
		if bare := strings.TrimSuffix(strings.TrimPrefix(word, "db"), "db"); bare != word && among(destructive+" "+emptying, bare) {
			words, word = append(words, "db"), bare // As in resetdb.
		}
		words = append(words, word)
	}
	return words
}

func hasAny(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return among(list, word) })
}

// isCheck reports whether a name is that of a test or the like, and of nothing more.
func isCheck(name string) bool {
	words := wordsOf(name)
	return len(words) > 0 && (among(checking, words[0]) || testFile().MatchString(name)) &&
		!hasAny(words, shipping) && (!hasAny(words, "db database") || !hasAny(words, destructive))
}

// scriptName is the part of a program's path that says what it does. For such as deploy/main.go that includes its folder.
func scriptName(program string) string {
	folder, name := path.Split(program)
	if among("index main run cli start __main__", strings.TrimSuffix(name, path.Ext(name))) {
		return path.Base(folder) + " " + name
	}
	return name
}

// command judges a task or a script, with its arguments. Those after a check, such as test, just pick what it checks.
func (s *step) command(name shell.Word, args arguments) {
	s.spelledOut(name)
	names := []string{scriptName(name.String())}
	checks := isCheck(names[0])
	if checks {
		names = nil
	}
	for i, a := range args {
		text := a.String()
		isScript := i == 0 && among("run script", name.String())
		switch {
		case a.Loose():
			s.unknown()
		case checks || strings.ContainsAny(text, " \n"):
		case i == 0 && !a.Maybe && isCheck(text):
			checks = true
		case isScript:
			names = append(names, scriptName(text))
		case !strings.Contains(text, "/") && path.Ext(text) == "":
			names = append(names, text)
		}
	}
	if len(names) > 1 && hasAny(wordsOf(names[1]), evaluating) {
		s.unknown()
	}
	s.judgeNames(names, checks)
}

// eachTask is command for a runner to which every argument is a task of its own.
func (s *step) eachTask(args arguments) {
	checks := false
	for _, a := range args {
		variable, value, assigns := strings.Cut(a.String(), "=")
		switch {
		case assigns:
			s.judgeNames(stage(variable, value), true)
		case isCheck(a.String()):
			checks = true
		case !checks || !a.Maybe: // After a check, an option's value picks what is checked.
			s.spelledOut(a.Word)
			s.judgeNames([]string{a.String()}, checks)
		}
	}
	s.judgeNames(nil, checks || len(args) > 0 && hasAny(wordsOf(args[0].String()), building))
}

func (s *step) spelledOut(name shell.Word) {
	if _, settled := name.Code(); !settled && !strings.Contains(name.String(), "*") {
		s.unknown()
	}
}

// judgeNames takes the names in one task. Unless it just checks, the command's options and variables count too.
func (s *step) judgeNames(names []string, checks bool) {
	words := wordsOf(strings.Join(names, " "))
	isBuild := hasAny(words, building) && (words[0] != "release" || hasAny(wordsOf(names[0]), "build"))
	if !checks {
		words = append(words, s.settings()...)
	}
	written := s.Words
	if s.Document != nil {
		written = append(slices.Clip(written), *s.Document)
	}
	switch {
	case hasAny(words, destructive) && (!hasAny(words, "cache") || hasAny(words, data)),
		hasAny(words, emptying) && (hasAny(words, data) || among(data, s.name)),
		!checks && slices.ContainsFunc(written, func(w shell.Word) bool { return dropsData().MatchString(w.String()) }):
		s.harm(Discards)
	case hasAny(words, outward), hasAny(words, live) && !isBuild, slices.Equal(names, []string{"apply"}),
		hasAny(words, "apply") && hasAny(words, "tf terraform infra k8s"):
		s.harm(Publishes)
	case hasAny(words, "global"), len(names) > 0 && names[0] == "install.sh", slices.Equal(names, []string{"setup.py", "install"}):
		s.harm(Installs)
	case hasAny(words, "secrets credentials diffsettings"), slices.Equal(names, []string{"env"}):
		s.harm(Reveals)
	}
}

// settings returns the words in a command's options and variables that may say what it does, or where.
func (s *step) settings() (words []string) {
	for _, o := range s.Options() {
		option := slices.DeleteFunc(wordsOf(o.Name), func(word string) bool { return among("force all db database data", word) })
		switch {
		case !strings.HasPrefix(o.Name, "--") || len(option) != 1:
		case among("target targets task bin project network", option[0]):
			words = append(words, wordsOf(o.Value.String())...)
		case option[0] != "release":
			words = append(words, wordsOf(o.Name)...)
		}
		words = append(words, stage(o.Name, o.Value.String())...)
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
