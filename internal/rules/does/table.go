package does

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/shell"
)

//go:embed table.txt
var tableText string

// A row is one line of the table, less its programs. Its words are left as text, since a hook needs few rows and must start fast.
type row struct{ verb, words string }

// table gives each program's rows in order.
var table = sync.OnceValue(func() map[string][]row {
	rows := make(map[string][]row, 1024)
	for line := range strings.Lines(tableText) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if verb == "" || verb[0] == '#' {
			continue
		}
		programs, words, _ := strings.Cut(strings.TrimSpace(rest), " ")
		for name := range strings.SplitSeq(programs, "|") {
			rows[name] = append(rows[name], row{verb, words})
		}
	}
	return rows
})

// fits says whether a command with these arguments has the row's words. It returns the arguments that follow
// them, and those of its own words that the command spells just as the row does.
func (r row) fits(c *shell.Command, args []shell.Argument) (t cond.Truth, rest []shell.Argument, spelled []string) {
	var operands, options []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(r.words, "*", wild.Any)) {
		if word[0] == '-' {
			options = append(options, word)
		} else {
			operands = append(operands, word)
		}
	}
	t, rest = inOrder(operands, args), args
	if t == cond.False {
		return t, nil, nil
	}
	for _, word := range operands {
		at := slices.IndexFunc(rest, func(a shell.Argument) bool { return is(a, word) != cond.False })
		if word == "..." || word == "$" || at < 0 {
			continue
		}
		if slices.Contains(strings.Split(word, "|"), rest[at].String()) {
			spelled = append(spelled, rest[at].String())
		}
		// A last * only shows that there is an operand, which is left for the verb.
		if word != wild.Any || len(operands) > 1 {
			rest = rest[at+1:]
		}
	}
	for _, word := range options {
		best, name := cond.False, ""
		for option := range strings.SplitSeq(word, "|") {
			if has := c.Has(option); has > best {
				best, name = has, option
			}
		}
		t, spelled = min(t, best), append(spelled, name)
	}
	return t, rest, spelled
}

func is(a shell.Argument, word string) (t cond.Truth) {
	for choice := range strings.SplitSeq(word, "|") {
		t = max(t, a.Is(choice))
	}
	return t
}

// inOrder says whether the arguments begin with the words, however those that may be options' values are read.
func inOrder(words []string, args []shell.Argument) cond.Truth {
	// after[j] is the answer for the words after this one, and the arguments from j on.
	after := slices.Repeat([]cond.Truth{cond.True}, len(args)+1)
	for _, word := range slices.Backward(words) {
		from := make([]cond.Truth, len(args)+1)
		if word == "..." || word == "$" {
			from[len(args)] = after[len(args)]
		}
		for j, a := range slices.Backward(args) {
			switch {
			case word == "...":
				from[j] = max(after[j], from[j+1])
			case a.Loose():
				from[j] = cond.Unknown
			case word != "$":
				from[j] = min(is(a, word), after[j+1])
			}
			if a.Maybe && from[j] != from[j+1] {
				from[j] = cond.Unknown
			}
		}
		after = from
	}
	return after[0]
}
