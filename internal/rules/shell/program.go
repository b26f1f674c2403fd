package shell

import (
	"slices"
	"strings"
)

// A kind says how a program runs other commands, or changes the shell.
type kind uint8

const (
	plain   kind = iota
	wraps        // runs its operands as a command
	joins        // joins its operands, and has a shell run them
	isShell      // takes a line after -c
	isFind
	isGit
	opaque // runs commands in a way that is not followed

	sources  // runs a file in this shell
	defers   // takes lines that run later
	moves    // changes folder
	declares // takes variables' names and assignments
	fills    // sets the variables that it names
	tests    // takes a variable's name after -v
	widens   // may change what globs match
)

// isBuiltin reports whether the kind is the shell's own, and so not that of a file with the same name.
func (k kind) isBuiltin() bool { return k >= sources }

// A program is what is known about one. Lists of options are separated by spaces. An option
// that is in none is read both with a value and without.
type program struct {
	kind kind
	// bare options take no value, and optional ones take one only if it is attached. The rest
	// take one: any at all, a text that names no file, a folder to work in, or a line to run.
	bare, optional, valued, texts, folders, lines string
	// whole says that -abc is one option, the same as --abc.
	whole bool

	// subcommands says that the first operand is one, groups lists words that may come before
	// it, and shortens says that it may be abbreviated.
	subcommands, shortens bool
	groups                string

	// skips is how many operands come before a wrapper's command.
	skips int
	// afterDashes says that a wrapper's command comes after --, if there is one.
	afterDashes bool
	// With an idle option a wrapper runs nothing. With an interactive one, or with any if that
	// is "*", it runs its input unless it is given a command. With a hiding one, what it runs is unknown.
	idle, interactive, hiding string
	// assigns says that it takes NAME=value, and feeds that it adds arguments from its input.
	assigns, feeds bool
	// builtin says that the command runs in this shell, and remote that it runs in some other folder.
	builtin, remote bool
	// evaluates lists the letters of options with which a builtin evaluates text.
	evaluates string

	// fileless says that no operand is a file, and searches that the first is a pattern.
	fileless, searches bool
	// effect is what it does to its operands. If it copies, the last is where the others go.
	effect Effect
	copies bool
	// recursive lists the options with which it goes through folders, or is "*" if it always does.
	recursive string
	// filters lists the options whose value is a glob that picks files.
	filters string
}

func has(list, item string) bool { return slices.Contains(strings.Fields(list), item) }

var unlisted = &program{}

func index(table map[string]*program) map[string]*program {
	byName := map[string]*program{}
	for names, p := range table {
		for name := range strings.SplitSeq(names, ",") {
			byName[name] = p
		}
	}
	return byName
}
