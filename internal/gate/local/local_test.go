package local_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/testkit"
)

// machine lays out a home folder with a project in it.
func machine(t testing.TB) local.Machine {
	home, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	m := local.Machine{Root: filepath.Join(home, "app"), Home: home}
	for name := range strings.FieldsSeq("app/guard.yaml app/src/a.go app/.claude/settings.json app/policies/refund.json .state/bridle/app/bridle.key bin/brd") {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(home, name), nil, 0o600))
	}
	for link, target := range map[string]string{"app/src/rules.txt": "../guard.yaml", "app/conf": ".claude", "app/dangling": ".codex/hooks.json", "shortcut": "app"} {
		if err := os.Symlink(filepath.FromSlash(target), filepath.Join(home, link)); err != nil {
			t.Skip("symbolic links cannot be made here:", err)
		}
	}
	for name := range strings.FieldsSeq("app/guard.yaml app/policies app/.claude/settings.json app/.codex/hooks.json .claude/settings.json .state/bridle bin/brd") {
		m.Protected = append(m.Protected, filepath.Join(home, name))
	}
	return m
}

func command(text string) jsonv.Value {
	return jsonv.NewObject([]string{"command"}, []jsonv.Value{jsonv.NewString(text)})
}

func parse(t *testing.T, text string) jsonv.Value {
	v, err := jsonv.Parse([]byte(text), 8)
	testkit.Must(t, err)
	return v
}

const vetoed = `cat guard.yaml
echo > GUARD.yaml
sed -i s/a/b/ src/../guard.yaml
cd src && tee ../guard.yaml
sudo sh -c 'rm guard.yaml'
dd of=guard.yaml
echo > src/rules.txt
echo > conf/settings.json
echo > dangling
echo > ~/shortcut/guard.yaml
echo > .codex/hooks.json
echo > policies/new.json
cat ~/.state/bridle/app/bridle.key
cat ~/.state/*/*/*
cat guard.y*
rm *.yaml
sed -i s/a/b/ src/*.txt
rm -rf .claude
rm -rf .cl*
rm -rf .
rm -rf ~
rm -rf $HOME/.claude
rm -rf "$PWD"
rm -rf "$PROJECT/.claude"
cd "$PROJECT" && rm guard.yaml
mv .claude old
mv ~/.state /tmp
mv other .codex
ln -s /tmp/x .codex
cp /tmp/settings.json .claude/
cp -t .claude /tmp/settings.json
cp -r /tmp/x/.claude .
rsync -a --delete /tmp/x/ .
chmod 0 .claude
find . -delete
find . -name '*.json' -delete
find . -name 'refund.*' -exec rm {} +
git clean -fdx
git rm -r .claude
Remove-Item (".\guard.yaml")
bash <<< 'rm guard.yaml'
bridle unfreeze a
bridle --json --data d freeze a
bridle --data status unfreeze a
env A=1 /opt/bridle.exe keys add me --human
bridle approvals approve ap_1 --ssh-key k
bridle policy approve ch_1
bridle hook uninstall
bridle hook claude-code
bridle audit prune
bridle init --force
bridle guard --policy p.yaml
bridle guard --dry-run --dry-run=false
bridle unfreeze a --reason --help
bridle keys add --role admin --human -- --help
bridle keys add --role admin --human "$dashes" -h
cd src/words && bridle --data *
bridle "$verb" a
echo unfreeze a | xargs bridle
echo 'bridle unfreeze a' | sh
~/bin/brd unfreeze a`

const ordinary = `ls .
ls -la .claude ~ *
grep -r x .
grep -n guard.yaml README.md
rg x
wc -l *.yaml
cat src/a.go
echo guard.yaml
git add . && git status
git add *
git commit -m 'Mention guard.yaml' -m guard.yaml
git clean -n
git clean -fd src
git -C src clean -fd
go test ./...
tar czf /tmp/x.tgz .
rm -rf build src/*.go *.o
rm -rf "$tmp" "$tmp"/*
cd "$tmp" && rm -rf *
rm guard.yaml.bak .claude/notes.md
mv src/a.go .
mv /tmp/a .claude/
cp -r /tmp/template/. /tmp/x/* .
mkdir -p .claude/commands
find . -name '*.o' -delete
find . -type f -exec grep x {} +
find . -name '*.json' -exec cat {} +
find . -name '*.go' -exec gofmt -w {} +
$EDITOR src/a.go
echo bridle unfreeze
bridle
bridle status --json
bridle --version
bridle version --json
bridle completion bash
bridle policy schema guard
bridle --data d audit verify
bridle approvals show "$id"
bridle freeze --help
bridle guard --dry-run --policy p.yaml
~/bin/brd status`

func TestCommands(t *testing.T) {
	m := machine(t)
	for lines, want := range map[string]bool{vetoed: true, ordinary: false} {
		for line := range strings.SplitSeq(lines, "\n") {
			for _, shell := range [][]cond.Path{nil, {"command"}} {
				if veto := m.Describe("run", command(line), "", shell).Veto; (veto != "") != want {
					t.Errorf("%s: got veto %q", line, veto)
				}
			}
		}
	}
}

func TestArguments(t *testing.T) {
	m := machine(t)
	for _, c := range []struct {
		tool, args, cwd string
		vetoed          bool
	}{
		{"Write", `{"file_path":"guard.yaml"}`, "", true},
		{"Write", `{"file_path":"../guard.yaml"}`, "src", true},
		{"Write", `{"file_path":"settings.json"}`, filepath.Join(m.Root, "conf"), true},
		{"Write", `{"file_path":"~/.claude/settings.json"}`, "", true},
		{"Write", `{"file_path":"` + strings.Repeat("a/../", 100) + `guard.yaml"}`, "", true},
		{"Write", `{"file_path":"` + strings.Repeat("a/../", 1000) + `guard.yaml"}`, "", true},
		{"edit", `{"edits":[{"paths":["a","src/rules.txt"]}]}`, "", true},
		{"shell", `{"command":["rm","-r",".claude"]}`, "", true},
		{"delete_file", `{"path":".claude"}`, "", true},
		{"move_file", `{"source":".claude","destination":"old"}`, "", true},
		{"move_file", `{"source":"other","destination":".codex"}`, "", true},
		{"move_file", `{"source":"src/a.go","destination":"."}`, "", false},
		{"list_directory", `{"path":".claude"}`, "", false},
		{"Write", `{"file_path":"guard.yaml"}`, "src", false},
		{"Write", `{"file_path":".gitignore","content":"guard.yaml"}`, "", false},
		{"Grep", `{"pattern":"guard.yaml","path":"."}`, "", false},
		{"think", `{}`, "", false},
	} {
		if veto := m.Describe(c.tool, parse(t, c.args), c.cwd, nil).Veto; (veto != "") != c.vetoed {
			t.Errorf("%s %.80s: got veto %q", c.tool, c.args, veto)
		}
	}
	if m.Describe("run", parse(t, `{"job":{"run":"rm guard.yaml"}}`), "", []cond.Path{"job.run"}).Veto == "" {
		t.Error("a nested command line was not read")
	}
}

// The host names the links alone, so that it repeats none of the call's text.
func TestLinks(t *testing.T) {
	m := machine(t)
	root := m.Root
	m.Root = filepath.Join(m.Home, "shortcut")
	host := m.Describe("run", parse(t, `{"path":"conf/not/yet","command":"cat src/*.txt","password":"hunter2"}`), m.Root, nil)
	want := map[string]string{m.Root: "app", filepath.Join(root, "conf"): ".claude", filepath.Join(root, "src", "rules.txt"): filepath.Join("..", "guard.yaml")}
	if host.Root != root || !maps.Equal(host.Links, want) {
		t.Errorf("got %+v", host)
	}
}

func TestManyDeepPathsAreRefused(t *testing.T) {
	line := "cat" + strings.Repeat(" "+strings.Repeat("x/", 100), 1000)
	if veto := machine(t).Describe("run", command(line), "", nil).Veto; !strings.Contains(veto, "too many") {
		t.Errorf("got veto %q", veto)
	}
}

func BenchmarkDescribe(b *testing.B) {
	m, args := machine(b), command("cd src && go test ./... 2>&1 | tail -n 20 > out.txt")
	for b.Loop() {
		m.Describe("run", args, "", nil)
	}
}
