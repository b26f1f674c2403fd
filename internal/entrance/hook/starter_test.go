package hook

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestStarter(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the calls name POSIX paths")
	}
	table, err := os.ReadFile("testdata/starter.txt")
	testkit.Must(t, err)
	// The starter lets files in /tmp be changed, so this home lies elsewhere. Nothing is written there.
	const home = "/home/nobody-at-all"
	for _, host := range Hosts {
		r := newRig(t, host, Starter)
		testkit.Must(t, os.Symlink(home+"/.aws/credentials", filepath.Join(r.root, "settings.txt")))
		r.home = home
		climb := strings.Repeat("../", strings.Count(r.root, "/")) + ".." // One past the top, however deep the temporary folder is.
		fill := strings.NewReplacer("CLIMB", climb, "TOKEN", testkit.Token(), "ROOT", r.root, "HOME", home, "⏎", "\n")
		calls := 0
		for line := range strings.Lines(string(table)) {
			want, rest, _ := strings.Cut(fill.Replace(strings.TrimSpace(line)), " ")
			var answer string
			switch who, call, _ := strings.Cut(rest, " "); {
			case want == "#":
				continue
			case who == "$":
				answer = r.must(before, r.running(call))
			case who == host.Name:
				tool, input, _ := strings.Cut(call, " ")
				answer = r.must(before, calling(tool, input))
			default:
				continue
			}
			got := []string{permissionIn(answer)}
			if strings.Contains(answer, blocked) {
				got = []string{"block", "stop"}
			} else if got[0] == "ask" || got[0] == "deny" {
				got = []string{"hold", "stop"}
			}
			if calls++; !slices.Contains(got, want) {
				t.Errorf("%s: %s  got %s %s", host.Name, line, got[0], answer)
			}
		}
		if calls < 150 {
			t.Errorf("%s was put %d calls", host.Name, calls)
		}
	}
}

func TestStarterOnCommands(t *testing.T) {
	p, err := guard.Load(guard.Source{Text: strings.NewReader(Starter)})
	testkit.Must(t, err)
	archive, err := txtar.ParseFile("testdata/commands.txtar")
	testkit.Must(t, err)
	host := &intent.Host{
		Root: "/u/app", Home: "/u", Ports: []string{"9999"}, Matches: []string{"/u/app/certs/server.key"},
		Ignored: []string{"/u/app/dist", "/u/app/node_modules/.vite", "/u/app/data"}, Missing: []string{"/u/app/main", "/u/app/build"},
	}
	for _, section := range archive.Files {
		want := strings.Fields(section.Name)[0]
		for line := range strings.Lines(string(section.Data)) {
			command := jsonv.NewString(strings.ReplaceAll(strings.TrimSpace(line), "⏎", "\n"))
			c := &call.Call{Agent: "a", Tool: "Bash", Args: jsonv.Value{}.With("command", command)}
			testkit.Must(t, c.SetHost(host))
			d := p.Inspect(c, c.Scan()).Decide()
			isRule := !slices.Contains([]string{"pass", "ask", "stop"}, want)
			mustHold := want == "ask" || want == "network"
			if d.Released() != (want == "pass") || mustHold && d.Action != intent.Hold || isRule && !slices.Contains(d.Rules, want) {
				t.Errorf("%s: %s  got %s %q", want, line, d.Action, d.Reasons)
			}
		}
	}
}

func TestStarterHasNoIdleRule(t *testing.T) {
	site, err := newRig(t, codex, Starter).Open()
	testkit.Must(t, err)
	if site.Policy.Warnings != nil || site.Policy.Idle() != nil {
		t.Error(site.Policy.Warnings, site.Policy.Idle())
	}
}
