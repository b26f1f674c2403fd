package shell_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
	"github.com/bridle/bridle/internal/testkit"
)

// A grammar maps a symbol to its choices, in which «symbol» is replaced in turn. No path in
// one leaves the folder that the line runs in, and no loop is endless.
type grammar map[string][]string

var symbol = regexp.MustCompile(`«(\w+)»`)

func (g grammar) draw(t *rapid.T, name string, depth int) string {
	if name == "quoted" {
		return "'" + strings.ReplaceAll(g.draw(t, "line", depth), "'", `'\''`) + "'"
	}
	choices := g[name]
	if depth <= 0 {
		choices = choices[:1]
	}
	// Hashing spreads the choices, which rapid would crowd towards the first.
	choice := choices[rapid.Uint64().Draw(t, name)*0x9e3779b97f4a7c15>>33%uint64(len(choices))]
	return symbol.ReplaceAllStringFunc(choice, func(s string) string {
		inner := symbol.FindStringSubmatch(s)[1]
		if inner == "line" || inner == "quoted" || inner == "command" {
			return g.draw(t, inner, depth-1)
		}
		return g.draw(t, inner, 1)
	})
}

var sentences = grammar{
	"line": {
		"«command»", "«command»", "«command» «redirect»", "«line»; «line»", "«line» && «line»", "«line» || «line»", "«line» | «command»",
		"«line»\n«line»", "( «line» )", "{ «line»; } «redirect»", "! «command»", "time «command»", "cd «folder»; «line»", "cd «folder» && «line»",
		"echo $( «line» )", "echo \"`«command»`\"", "cat <( «line» )", "echo ${u:-$( «line» )}", "v=«word»; «line»", "cat <<E\n$( «line» )\nE\ntrue",
		"if «line»; then «line»; else «line»; fi", "for v in «word» «word»; do «line»; done", "case a in a) «line»;; esac",
		"f() { «command»; }; cd «folder»; f", "eval «quoted»", "sh -c «quoted»", "bash -ec «quoted»", "trap «quoted» EXIT", "echo «quoted» | sh",
		"echo «word» | xargs «command»", "echo «word» | xargs -I % «command» %", `find . -name one -exec «command» {} \;`, "(( $( «line» ) ))",
	},
	"command": {
		"«program» «word» «word»", "«program» «word»", "«program» «word» «word» «word»", "v=1 «command»", "env «command»", "env -u A B=1 «command»",
		"env -C «folder» «command»", "command «command»", "nohup «command»", "nice -n 1 «command»", "timeout -k 9 9 «command»",
	},
	"program": {"tool", "tool", "tool", "'tool'", `t\ool`, `to""ol`, "{tool,go}", "$'tool'", "${u:-tool}", "to\\\nol"},
	"word": {
		"go", "one", "two", ".dot", "sub/one", "-r", "-fr", "--all", "'go'", `"o"ne`, `\-r`, "$v", `"$v"`, `"a$v"`, "{go,one}", "-{r,f}", "{,}", "''",
		"o*", "*", ".d?t", "[o]ne", "*/one", "sub/[!a]n[[:alpha:]]", `$'\x67o'`, "$(echo go -r)", `"$(echo one)"`, "~/one", `"$HOME"/one`, "'*'",
	},
	"folder":   {"sub", "missing", "./sub/", "s*", "$v", "~"},
	"redirect": {">out", ">>sub/out", "2>&1", "<one", "&>out", ">&out", ">/dev/null", `>"o$v"`, ">~/out", ">{out,}", "3<>out"},
}

// soup is characters that parsers may disagree on, around a command that should stay hidden or be found.
var soup = grammar{
	"line": {
		"echo «bits»«bits» tool go «bits»", "echo «bits»; tool go; «bits»", "echo «bits»$(tool go)«bits»", "echo «bits»\ntool go\n«bits»", "«bits»tool«bits» go",
		"cat <<«end»\n«bits»\n«end»\ntool go\n«end»\n", "cat <<«end»\n«bits»$(tool go)«bits»\nE\n", "echo \"${u«op»«bits»$(tool go)«bits»}\"", "echo ${u«op»«bits»;tool go;«bits»}",
		"echo $(cat <<«end»\n«bits»\n«end»«bits»\ntool go\nE\n)", "echo $(echo «bits»\ntool go «bits»)", "tool «bits»go«bits»",
	},
	"end":  {"E", "'E'", `\E`, "-E", `E""`, "E\\\n", "\\\nE", "\tE", "E ", "$'E'", `"\E"`, "E)"},
	"op":   {":-", "-", "+", "#", "%%", "/", "/a/", ":", ",", "["},
	"bits": {"«bit»", "«bit»", "", "«bit»«bit»", "«bit»«bit»«bit»"},
	"bit": {
		"'", `"`, `\`, `\\`, "\\\n", "`", "$", "#", " #", " ", "\n", "\t", "{", "}", ",", "(", ")", "$(", "${", "$((", "))", "$[", "[", "]", "$'", `$"`,
		`\'`, `\"`, "''", ";", "|", "!", "=", "a", "E", "<<E", "<(", "*", "é", "\v", "\u00a0",
	},
}

// following is about what Follow adds: variables, loops and the names that commands print.
var following = grammar{
	"line": {
		"«command»", "«set»; «line»", "«set»; «line»; «command»", "«set» && «line»", "«test» && «set»; «line»", "«test» || «set»; «line»",
		"«set»; «test» && «set» && «line»; «command»", "( «set» ); «line»", "«set» | «command»", "{ «set»; } <«word»; «line»",
		"if «test»; then «set»; else «line»; fi; «command»", "case a in a) «set»;; b) «set»;; esac; «line»", "«set» & wait; «line»",
		"for v in «word» «word»; do «line»; done; «command»", "«set»; for w in a b; do «line»; «set»; done", "cd «folder»; «line»",
		"«list» | while read -r v; do «line»; done", "«list» | xargs tool", "«list» | xargs -I % tool %", "for v in $(«list»); do «line»; done",
		"«set»; sh -c «quoted»", "«set»; eval «quoted»; «command»", "«set»; «set» «command»; «command»", "«set»; cd sub; «line»",
	},
	"command": {"tool «use»", "tool «use» «use»", "tool «use» >\"o$w\""},
	"set":     {"v=«word»", "v=«word»", "w=«use»", "export v=«word»", "v=«word» w=«use»", "v+=«word»", "unset v", "v=$(«list»)", "v=$PWD"},
	"test":    {"true", "false"},
	"use": {
		"$v", `"$v"`, `"$w"`, `"$v"/one`, "sub/$v", `"${v%e}e"`, `"${v##*/}"`, `"${v%/*}"/one`, "$(«list»)", `"$(pwd)/one"`, `"$HOME/one"`,
		`"$(basename "$v")"`, `"$(dirname "$v")/two"`,
	},
	"list": {
		"find . -name one", "find sub -type f", "find . -name '.d*'", "ls", "ls sub", "ls -a", "ls -d */one", "«list» | head -1",
		"«list» | grep ne", "«list» | grep -v two", "echo two",
	},
	"word":   {"one", "two", ".dot", "sub", "sub/one", "-r", "'one two'", "''", "'t*'", "o*", "*/one", "~/one", "'~'", "{one,two}"},
	"folder": {"sub", "missing"},
}

// stubs returns a PATH with the real wrappers, and a program "tool" that logs its folder and arguments.
func stubs(t *testing.T) string {
	if runtime.GOOS != "linux" {
		t.Skip("the wrappers' options are those of Linux")
	}
	bin := t.TempDir()
	for name := range strings.FieldsSeq("bash sh env nohup nice timeout xargs find cat ls head grep basename dirname") {
		testkit.Program(t, name)
		path, _ := exec.LookPath(name)
		testkit.Must(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	const tool = "#!/bin/sh\nentry=$(pwd -P; printf '\\037%s' \"$@\"; echo .)\nprintf '%s\\036' \"$entry\" >>\"$LOG\"\n"
	testkit.Must(t, os.WriteFile(filepath.Join(bin, "tool"), []byte(tool), 0o700))
	return bin
}

var seeded = []string{"one", "two", ".dot", "-r", "sub/one", "sub/sub/one", "home/one"}

// runShell returns the folder and arguments of each run of the tool.
func runShell(t *rapid.T, bin, program, root, text string) (runs [][]string) {
	for _, name := range seeded {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(root, name), nil, 0o600))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(bin, program), "-c", text)
	cmd.Dir, cmd.Env, cmd.WaitDelay = root, []string{"PATH=" + bin, "HOME=" + root + "/home", "LOG=" + root + ".log"}, time.Second
	_, _ = cmd.CombinedOutput() // Many lines fail, and still run something.
	log, _ := os.ReadFile(root + ".log")
	for entry := range strings.FieldsFuncSeq(string(log), func(r rune) bool { return r == '\036' }) {
		runs = append(runs, strings.Split(strings.Replace(strings.TrimSuffix(entry, "."), "\n", "", 1), "\037"))
	}
	return runs
}

// TestAgainstShells runs lines, and checks that each word that reached a program, each file
// among them and each file that was made had been reported, unless the line was in doubt.
func TestAgainstShells(t *testing.T) {
	bin := stubs(t)
	for name, g := range map[string]grammar{"bash/sentences": sentences, "bash/soup": soup, "sh/soup": soup, "bash/following": following} {
		program, _, _ := strings.Cut(name, "/")
		t.Run(name, func(t *testing.T) {
			top, err := filepath.EvalSymlinks(t.TempDir())
			testkit.Must(t, err)
			drawn, compared := 0, 0
			rapid.Check(t, func(t *rapid.T) {
				for range 5 {
					text := g.draw(t, "line", 3)
					drawn++
					root := filepath.Join(top, fmt.Sprint(drawn))
					lines := []*shell.Line{shell.Parse(text), shell.Follow(text, shell.Start{Cwd: root, Root: root})}
					lines = slices.DeleteFunc(lines, func(l *shell.Line) bool { return l.Doubt != 0 })
					if len(lines) == 0 {
						continue
					}
					runs := runShell(t, bin, program, root, text)
					for _, line := range lines {
						if missed := unreported(t, line, root, runs); missed != "" {
							t.Fatalf("%q: %s was not reported", text, missed)
						}
					}
					compared += min(1, len(runs))
					testkit.Must(t, os.RemoveAll(root))
				}
			})
			if t.Logf("%d of %d lines were free of doubt and ran the tool", compared, drawn); compared < drawn/10 {
				t.Error("that is too few to show anything")
			}
		})
	}
}

func unreported(t *rapid.T, line *shell.Line, root string, runs [][]string) string {
	frame := paths.NewFrame(intent.Host{Root: root, Home: root + "/home"}, "")
	names := func(files []shell.File, path string) bool {
		zone := frame.Locate(path).Zones()[0]
		return slices.ContainsFunc(files, func(f shell.File) bool {
			place := frame.Locate(f.Path)
			return f.Unresolved || place.Lost || zone.Has(place) != cond.False
		})
	}
	for _, run := range runs {
		words, files := "tool", []string{}
		for _, arg := range run[1:] {
			if slices.Contains([]string{"go", "one", "-r", "--all"}, arg) {
				words += " " + arg
			}
			if !filepath.IsAbs(arg) {
				arg = filepath.Join(run[0], arg)
			}
			if info, err := os.Stat(arg); err == nil && !info.IsDir() && info.Name() != "-r" {
				files = append(files, arg)
			}
		}
		if !slices.ContainsFunc(line.Commands, func(c *shell.Command) bool {
			return pattern(t, words, false).Finds(c) != cond.False && !slices.ContainsFunc(files, func(path string) bool { return !names(c.Operands, path) })
		}) {
			return fmt.Sprintf("the run %q", run)
		}
	}
	missed := ""
	testkit.Must(t, filepath.WalkDir(root, func(path string, e os.DirEntry, err error) error {
		if err == nil && !e.IsDir() && !slices.Contains(seeded, path[len(root)+1:]) && !names(line.Redirects, path) {
			missed = "the file " + path
		}
		return err
	}))
	return missed
}
