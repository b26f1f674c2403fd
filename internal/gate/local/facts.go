package local

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bridle/bridle/internal/rules/does"
)

// maxFacts bounds each list of facts in a host. One that is left out has its command ask, or for a glob, count as a search of its folder.
const maxFacts = 500

// tell answers what a line's deeds turn on.
func (s *survey) tell(line *does.Line) {
	connects := slices.ContainsFunc(line.Steps, func(step *does.Step) bool { return step.Addresses != nil })
	if server, err := url.Parse(s.server); connects && err == nil && server.Port() != "" {
		s.host.Ports = []string{server.Port()}
	}
	var present []string
	for _, name := range distinct(line.IfMissing) {
		if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			s.host.Missing = append(s.host.Missing, name)
		} else if slices.Contains(line.IfIgnored, name) {
			present = append(present, name)
		}
	}
	if present != nil {
		s.host.Ignored = append(s.host.Ignored, ignored(s.host.Root, present)...)
	}
}

func distinct(names []string) []string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return names[:min(len(names), maxFacts)]
}

// ignored returns those of some paths that Git ignores. It says no of a folder that holds a tracked file.
func ignored(root string, names []string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// The repository's settings may name a program to watch its files, which is not to be run from here.
	git := exec.CommandContext(ctx, "git", "-C", root, "-c", "core.fsmonitor=false", "check-ignore", "-z", "--stdin")
	git.Stdin = strings.NewReader(strings.Join(names, "\x00"))
	out, _ := git.Output() // Without Git or a repository, nothing is known to be ignored.
	return slices.DeleteFunc(strings.Split(string(out), "\x00"), func(name string) bool { return !slices.Contains(names, name) })
}

func (s *survey) matched(name string) {
	if len(s.host.Matches) < maxFacts && utf8.ValidString(name) && !slices.Contains(s.host.Matches, name) {
		s.host.Matches = append(s.host.Matches, name)
	}
}
