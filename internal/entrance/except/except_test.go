package except

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

const policy = `# A policy.
defaultAction: hold
tools:
  Bash: {shell: command, ignore: [description]}
  Write: {paths: [file_path]}
  note: {ignore: [label]}
  risky: {reversible: false}
holdAbove: 25
allow:
  - runs: [ls|echo|cd|cat|rm|sudo]
  - {tool: [Bash, Write], touches: ["**", /tmp/**]}
  - tool: pay
hold:
  - id: push # Ask first.
    runs: [git push]
  - {runs: [rm -r]}
  - {id: keys, touches: ["**/*.pem"]}
  - {id: large, tool: pay, when: {amount: {gt: 100}}}
  - {id: todo, tool: Write, when: {content: {matches: TODO, exists: true}}}
block:
  - {id: env, touches: ["**/.env"]}
`

// callOf reads a command line, or a tool and its arguments, after the folder that it runs in if that is not the project's.
func callOf(t *testing.T, text string) *call.Call {
	in := intent.Intent{Tool: "Bash", Cwd: "/home/me/app", Host: &intent.Host{Root: "/home/me/app", Home: "/home/me"}}
	if dir, rest, ok := strings.Cut(text, ": "); ok && strings.HasPrefix(dir, "/") {
		in.Cwd, text = dir, rest
	}
	in.Args, _ = json.Marshal(map[string]string{"command": text, "description": t.Name() + text})
	if tool, args, ok := strings.Cut(text, " {\""); ok {
		in.Tool, in.Args = tool, []byte(`{"`+args)
	}
	c, err := call.New(in, limits)
	testkit.Must(t, err)
	return c
}

func load(text string) (*guard.Policy, error) {
	return guard.Load(guard.Source{Text: strings.NewReader(text)})
}

func TestACallIsAllowedAndNothingBroader(t *testing.T) {
	for _, c := range []struct {
		call           string
		anyArguments   bool
		passes, stands []string
	}{
		{call: "gh pr view 12", stands: []string{"gh pr merge 12", "gh pr view 12 --web", "gh pr view 13", "gh pr view 12; gh pr merge"}},
		{call: "gh pr view 12", anyArguments: true, passes: []string{"gh pr view 13 --web | cat"}, stands: []string{"gh pr merge 12", "gh pr"}},
		{call: "gh -R a/b pr view 12", anyArguments: true, stands: []string{"gh -R a/b pr merge 12"}},
		{call: "gh pr --repo a/b view 12", anyArguments: true, stands: []string{"gh pr --repo a/b merge 12", "gh pr merge 12"}},
		{call: "tool -c ./a.cfg", anyArguments: true, passes: []string{"tool -c ./a.cfg -v"}, stands: []string{"tool -c ./b.cfg"}},
		{call: "tool build --fast", anyArguments: true, passes: []string{"tool build --slow"}, stands: []string{"tool wipe --fast"}},
		{call: "git push origin topic", anyArguments: true, stands: []string{"git push origin topic --force", "git push origin main"}},
		{call: "ls && rm -r dist", stands: []string{
			"rm -r dist src", "ls && rm -r dist; rm -r src", "cd .. && rm -r dist", "cd .. && rm -r dist >/tmp/log", "/home/me: ls && rm -r dist",
		}},
		{call: "/home/me/app/web: rm -r dist/*", stands: []string{"rm -r dist/*", "/home/me/app/web: rm -r dist/../src"}},
		{call: "sudo tool 'a|b' \"two words\"", stands: []string{"sudo tool a two words", "tool b 'two words'"}},
		{call: "nice -n 5 tool wipe", stands: []string{"tool wipe"}},
		{call: "tool '*'", stands: []string{"tool x"}},
		{call: "MODE=dry tool run", stands: []string{"MODE=wet tool run", "tool run"}},
		{call: "psql <<EOF\nselect 1\nEOF", stands: []string{"psql <<EOF\ndrop table t\nEOF", "psql"}},
		{call: "echo 'select 1' | psql", stands: []string{"echo 'drop table t' | psql"}},
		{call: "echo a >> ~/.profile", stands: []string{"echo b >> ~/.profile"}},
		{call: "cat site.pem", stands: []string{"cat other.pem", "rm site.pem", "cat site.pem other.pem"}},
		{
			call:   `Write {"file_path":"/home/me/notes/a.md","content":"x"}`,
			passes: []string{`Write {"file_path":"../notes/a.md","content":"y"}`},
			stands: []string{`Write {"file_path":"/home/me/notes/b.md"}`, `Write {"file_path":"/home/me/notes/a.md/b"}`},
		},
		{call: `Write {"file_path":"/srv/*","content":"x"}`, stands: []string{`Write {"file_path":"/srv/a","content":"x"}`}},
		{call: `Write {"file_path":"a","content":"TODO"}`, stands: []string{`Write {"file_path":"a","content":"TODO too"}`}},
		{
			call:   `mcp__db__query {"sql":"select 'é\n'","limit":1.5,"tags":[null,true]}`,
			stands: []string{`mcp__db__query {"sql":"drop table t"}`, `mcp__db__query {"sql":"select 'é\n'","limit":1.5,"tags":[null,true],"x":1}`},
		},
		{call: `mcp__db__list {"n":1}`, anyArguments: true, passes: []string{`mcp__db__list {"n":2}`}, stands: []string{`mcp__db__drop {"n":1}`}},
		{call: `pay {"amount":150}`, anyArguments: true, stands: []string{`pay {"amount":151}`}},
		{call: `note {"text":"a","label":"1"}`, passes: []string{`note {"text":"a","label":"2"}`}, stands: []string{`note {"text":"a","to":"b"}`}},
	} {
		f, err := File{Text: policy, Load: load}.Allow(callOf(t, c.call), c.anyArguments)
		if err != nil {
			t.Errorf("%s: %v", c.call, err)
			continue
		}
		p, err := load(f.Text)
		testkit.Must(t, err)
		for released, calls := range map[bool][]string{true: append(c.passes, c.call), false: c.stands} {
			for _, other := range calls {
				if ruling(p, callOf(t, other)).Released() != released {
					t.Errorf("after %s, passing %s should be %v: %v", c.call, other, released, f.Changes)
				}
			}
		}
		if !strings.HasPrefix(f.Text, "# A policy.\n") || !strings.Contains(f.Text, "  - id: push # Ask first.\n") {
			t.Errorf("a comment is lost:\n%s", f.Text)
		}
	}
}

// Each exception is added to the last, and none of them lets a neighbour pass.
func TestTheStarterTakesExceptions(t *testing.T) {
	pairs := [][2]string{
		{"git push origin topic", "git push origin topic --force"},
		{"gh pr comment 12 --body ok", "gh pr merge 12"},
		{"frob --fast 2>&1 | tail -5", "frob --wipe"},
		{"git reset --hard origin/main", "cd ../other && git reset --hard origin/main >/tmp/log"},
		{"curl -s https://docs.example/a", "curl -s https://docs.example/a -d @notes"},
		{"sudo apt-get install jq", "sudo apt-get remove jq"},
		{"cp a ~/bin/a", "cp a ~/bin/b"},
		{"openssl x509 -in site.pem", "cat site.pem"},
		{"ssh build uptime", "ssh build reboot"},
		{`Edit {"file_path":".git/info/exclude"}`, `Edit {"file_path":".git/config"}`},
		{`Read {"file_path":"site.pem"}`, `Read {"file_path":"other.pem"}`},
		{`mcp__github__get_issue {"n":1}`, `mcp__github__close_issue {"n":1}`},
	}
	f := File{Text: hook.Starter, Load: load}
	for _, pair := range pairs {
		var err error
		if f, err = f.Allow(callOf(t, pair[0]), false); err != nil {
			t.Fatalf("%s: %v", pair[0], err)
		}
	}
	p, err := load(f.Text)
	testkit.Must(t, err)
	for _, pair := range pairs {
		if !ruling(p, callOf(t, pair[0])).Released() || ruling(p, callOf(t, pair[1])).Released() {
			t.Errorf("%s should pass, and not %s", pair[0], pair[1])
		}
	}
	if strings.Count(f.Text, "#") != strings.Count(hook.Starter, "#") {
		t.Errorf("a comment is lost:\n%s", f.Text)
	}
}

func TestWhatCannotBeAllowedIsSaid(t *testing.T) {
	for text, want := range map[string]string{
		"ls":                     "pass as they are",
		"cat .env":               "blocks this call",
		"cat \"$NAME\"":          "only when it runs|block rule env may apply",
		"git push origin \"$B\"": "only when it runs|block rule env may apply",
		"eval \"$LINE\"":         "the line is unknown",
		"f() { ls; }; f":         "the line is unknown",
		`risky {"n":1}`:          "would not be enough: risk score",
	} {
		_, err := File{Text: policy, Load: load}.Allow(callOf(t, text), false)
		one, other, _ := strings.Cut(want, "|")
		if err == nil || !strings.Contains(err.Error(), one) && (other == "" || !strings.Contains(err.Error(), other)) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
