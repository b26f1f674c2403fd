package does

import (
	"slices"
	"sync"

	"github.com/bridle/bridle/internal/rules/script"
	"github.com/bridle/bridle/internal/rules/shell"
)

type arguments = []shell.Argument

// A verb gives a step its acts. args are those after the words of its row.
type verb func(s *step, args arguments)

// verbs gives the meaning of the table's first column. It is a function since some of them look in the table again.
var verbs func() map[string]verb

func init() { verbs = sync.OnceValue(allVerbs) }

func allVerbs() map[string]verb {
	all := map[string]verb{
		// lists learns names, sizes and the like, and nothing of what a file holds.
		"lists": func(s *step, _ arguments) { s.do(Reads, likely(s.Operands)...) },
		"reads": func(s *step, _ arguments) { s.look(s.Operands...) },
		// wraps runs a command, which is a step of its own. enters does so in a container, where it must name one.
		"wraps": func(s *step, _ arguments) { s.look(s.Operands...) },
		"enters": func(s *step, _ arguments) {
			s.build()
			if !s.Wraps() || !s.allListed() {
				s.unknown()
			}
		},
		"queries": func(s *step, _ arguments) {
			s.do(Queries)
			s.open(resolved(s.Operands)...)
		},
		// writes changes its operands, and tidies its folder. updates also opens its operands, records just reads them,
		// and unpacks changes both.
		"writes": (*step).writes,
		"tidies": func(s *step, _ arguments) { s.do(Writes, s.Folders...) },
		"updates": func(s *step, _ arguments) {
			s.do(Writes, s.Folders...)
			s.open(s.Operands...)
		},
		"records": func(s *step, _ arguments) {
			s.do(Writes, s.Folders...)
			s.read(s.Operands...)
		},
		"unpacks": func(s *step, _ arguments) { s.change(Writes, slices.Concat(s.Operands, s.Folders)...) },
		// builds runs the project's code in its folder. formats may also rewrite its operands.
		"builds": func(s *step, _ arguments) { s.build() },
		"formats": func(s *step, _ arguments) {
			s.build()
			s.do(Writes, likely(s.Operands)...)
		},
		"unknown": func(s *step, _ arguments) { s.unknown() },

		"copies": (*step).copies, "moves": (*step).moves, "removes": (*step).removes, "unlinks": (*step).unlinks,
		"find": (*step).find, "mktemp": (*step).mktemp, "checkout": (*step).checkout,

		"task": (*step).task, "targets": (*step).targets, "script": (*step).script, "runs": (*step).runs, "shell": (*step).shell,
		"source": (*step).source, "pip": (*step).pip, "kill": (*step).kill, "pkill": (*step).pkill,

		"request": (*step).request, "probe": (*step).probe, "connects": (*step).connects, "rsync": (*step).rsync, "api": (*step).api,
		"clone": (*step).clone, "pull": (*step).pull, "downloads": (*step).downloads,

		"set": (*step).set, "export": (*step).export, "env": (*step).env, "printenv": (*step).printenv,

		"python": (*step).python, "awk": (*step).awk, "sed": (*step).sed, "jq": (*step).jq, "sql": (*step).sql,
		"node": func(s *step, args arguments) { s.interpret(script.JavaScript, "-e --eval -p --print", args) },
		"perl": func(s *step, args arguments) { s.interpret(script.Perl, "-e -E", args) },
		"ruby": func(s *step, args arguments) { s.interpret(script.Ruby, "-e", args) },
	}
	for _, deed := range []Deed{Discards, Sends, Publishes, Installs, Administers, Reveals} {
		all[string(deed)] = func(s *step, _ arguments) { s.harm(deed) }
	}
	return all
}

// look reads files.
func (s *step) look(files ...shell.File) {
	s.do(Reads, likely(files)...)
	s.read(files...)
}
