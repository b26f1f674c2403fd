package hooksetup

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/entrance/hook"
)

// orDeny turns a missing program or a signal into what every host takes as a denial: status 2 with a reason. Some shells give
// none of their own for a program that is killed. The line is for fish too, so it has no braces.
const orDeny = ` || /bin/sh -c 'echo Bridle refuses this, as its hook failed. >&2; false'` + orExit

// orExit is all that ends the line of an earlier release.
const orExit = " || exit 2"

// spareTime is how much longer than its own deadline a host waits for the hook.
const spareTime = 10 * time.Second

// commandLine returns the line that a host's shell runs words by.
func commandLine(words []string, system string) (string, error) {
	line := make([]string, len(words))
	for i, word := range words {
		if !utf8.ValidString(word) || strings.ContainsFunc(word, unicode.IsControl) {
			return "", fmt.Errorf("%q holds a character that a settings file cannot; rename it", word)
		}
		if system != "windows" {
			line[i] = hook.Quote(word)
			continue
		}
		// The shell may be cmd, PowerShell or bash. They agree on little, and not on how to quote a program.
		word = strings.ReplaceAll(word, `\`, "/")
		switch {
		case hook.Quote(word) == word:
			line[i] = word
		case i == 0 || strings.ContainsAny(word, "\"$`%!“”„"):
			return "", fmt.Errorf("%s cannot be quoted for every shell on Windows; move it to a path of letters and digits", word)
		default:
			line[i] = `"` + word + `"`
		}
	}
	if system == "windows" {
		return strings.Join(line, " "), nil
	}
	return strings.Join(line, " ") + orDeny, nil
}

// A command is the words of a line that runs this hook.
type command []string

// split returns the words of a line, or nil if it is more than words. It runs nothing.
func split(line string, variable func(name string) string) command {
	if strings.ContainsAny(line, "\n\r") {
		return nil
	}
	line = strings.TrimSuffix(strings.TrimSuffix(line, orDeny), orExit)
	var words []*syntax.Word
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil {
			return nil
		}
		words = append(words, word)
	}
	fields, _ := expand.Fields(&expand.Config{ // On an error there are none.
		Env:       expand.FuncEnviron(variable),
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errors.ErrUnsupported },
	}, words...)
	return fields
}

// ownCommand returns the words of a line that does nothing but run Bridle's hook for the host, or
// nil. program is the running binary, which may have any name.
func ownCommand(h *hook.Host, line, program string) command {
	if !strings.Contains(line, " hook "+h.Name) {
		return nil
	}
	words := split(line, os.Getenv)
	if len(words) < 3 || words[1] != "hook" || words[2] != h.Name {
		return nil
	}
	if name := path.Base(words[0]); !strings.HasPrefix(name, "bridle") && name != filepath.Base(program) {
		return nil
	}
	return words
}

// flag returns the value of a flag, or "".
func (c command) flag(name string) (value string) {
	for i, word := range c {
		if joined, ok := strings.CutPrefix(word, name+"="); ok {
			value = joined
		} else if word == name && i+1 < len(c) {
			value = c[i+1]
		}
	}
	return value
}

// timeout is how long the host must wait, so that the hook's own deadline comes before the host's.
func (c command) timeout() time.Duration {
	wait, _ := time.ParseDuration(c.flag("--wait")) // The hook refuses one that is malformed.
	return (max(wait, 0) + hook.WorkTime + spareTime).Round(time.Second)
}

func (c command) line() (string, error) { return commandLine(c, runtime.GOOS) }
