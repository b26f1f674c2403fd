package cli

import (
	"embed"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/hook"
)

// A script knows no command: it asks `bridle __complete`, so a saved one outlasts an upgrade.
//
//go:embed completion
var scripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish,powershell" help:"One of ${enum}."`
}

func (c *completionCmd) Run(a *app) error {
	script, err := scripts.ReadFile("completion/" + c.Shell)
	a.text(string(script))
	return err
}

// A completeCmd reads a command line up to the cursor. It prints what the last word may
// become, one to a line, with a tab and its help; or just wantFiles, which the shell lists best.
type completeCmd struct{}

const wantFiles = ":files"

type candidate struct{ word, help string }

// shellWord keeps quoted and escaped spaces within a word, whose quote may still be open.
const shellWord = `(?:"[^"]*"?|'[^']*'?|\\.|\S)+`

func (*completeCmd) Run(a *app, parsed *kong.Context) error {
	text, err := textio.ReadAll(os.Stdin, a.limits().Bytes)
	if err != nil {
		return err
	}
	// With a mark at the cursor, a word that is still empty is a word too.
	words := regexp.MustCompile(shellWord).FindAllString(strings.TrimRight(string(text), "\r\n")+"_", -1)
	if len(words) < 2 {
		return nil
	}
	begun := strings.TrimSuffix(words[len(words)-1], "_")
	for _, c := range follow(parsed.Model.Node, words[1:len(words)-1]).candidates(begun) {
		if c.word == wantFiles {
			a.always(wantFiles)
		} else if strings.HasPrefix(c.word, begun) {
			a.always("%s\t%s", c.word, c.help)
		}
	}
	return nil
}

// A position is where some words leave a command line.
type position struct {
	command *kong.Node
	// flag waits for its value, if it is not nil.
	flag       *kong.Flag
	arguments  int
	pastDashes bool
}

func follow(root *kong.Node, words []string) position {
	p := position{command: root}
	for i, word := range words {
		child := slices.IndexFunc(p.command.Children, func(n *kong.Node) bool { return n.Name == word })
		switch {
		case i == 0 && word == "help":
		case p.flag != nil:
			p.flag = nil
		case p.pastDashes:
			p.arguments++
		case word == "--":
			p.pastDashes = true
		case len(word) > 1 && word[0] == '-':
			p.flag = p.valued(word)
		case child >= 0:
			p.command = p.command.Children[child]
		default:
			p.arguments++
		}
	}
	return p
}

// valued returns the flag that a word names, if it takes a value.
func (p position) valued(word string) *kong.Flag {
	for _, f := range slices.Concat(p.command.AllFlags(false)...) {
		if "--"+f.Name == word && !f.IsBool() {
			return f
		}
	}
	return nil
}

func (p position) candidates(begun string) (all []candidate) {
	name, _, joined := strings.Cut(begun, "=")
	positional := p.command.Positional
	switch {
	case p.flag != nil:
		return values("", p.flag.Value)
	case !p.pastDashes && joined && p.valued(name) != nil:
		return values(name+"=", p.valued(name).Value)
	case !p.pastDashes && strings.HasPrefix(begun, "-"):
		for _, f := range slices.Concat(p.command.AllFlags(true)...) {
			all = append(all, candidate{"--" + f.Name, f.Help})
		}
	case p.arguments < len(positional):
		return values("", positional[p.arguments])
	case len(positional) > 0 && positional[len(positional)-1].IsCumulative():
		return values("", positional[len(positional)-1])
	case p.arguments == 0:
		for _, child := range p.command.Children {
			if !child.Hidden {
				all = append(all, candidate{child.Name, child.Help})
			}
		}
	}
	return all
}

// values goes by a value's enum, its placeholder, or its tag `complete`, which is "files" or "hosts".
func values(prefix string, v *kong.Value) (all []candidate) {
	switch tag, placeholder := v.Tag.Get("complete"), v.Tag.PlaceHolder; {
	case tag == "files" || placeholder == "DIR" || strings.HasPrefix(placeholder, "FILE"):
		return []candidate{{word: wantFiles}}
	case tag == "hosts":
		for _, host := range hook.Hosts {
			all = append(all, candidate{word: prefix + host.Name})
		}
	case v.Enum != "":
		for _, word := range v.EnumSlice() {
			all = append(all, candidate{word: prefix + word})
		}
	}
	return all
}
