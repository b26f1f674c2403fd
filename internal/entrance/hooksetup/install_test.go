package hooksetup

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var (
	codex, _  = hook.Named("codex")
	cursor, _ = hook.Named("cursor")
)

func wordsFor(h *hook.Host, flags ...string) command {
	return append(command{"/opt/bridle", "hook", h.Name, "--policy", "/my project/guard.yaml"}, flags...)
}

var samples = []string{
	`{"version":1,"z":9007199254740993,"a":"\u00e9<"}`,
	"{\r\n\t\"version\": 1,\r\n\t\"model\": \"x\"\r\n}\r\n",
	"// mine\n{\n    \"version\": 1, /* why */\n    \"theme\": \"dark\" // at night\n}\n// end",
	"{\r\n  \"version\": 1, // note\r\n  \"list\": [1,],\r\n}",
	`{
  "version": 1,
  "hooks": {
    "PreToolUse": [
      {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint && bridle hook codex"}]} // keep
    ],
    "preToolUse": [{"command": "audit.sh"}],
    "BeforeTool": [
      // none yet
    ],
    "enabled": true
  },
  "env": {}
}
`,
}

func TestInstallingIsUndoneToTheByte(t *testing.T) {
	for _, h := range hook.Hosts {
		if h.Setup.Plugin {
			continue
		}
		for _, sample := range samples {
			path := filepath.Join(t.TempDir(), "settings.json")
			testkit.Must(t, os.WriteFile(path, []byte(sample), 0o600))
			for i, step := range []struct {
				flags   []string
				changes bool
			}{{nil, true}, {nil, false}, {[]string{"--wait", "5m"}, true}} {
				changed, err := Install(h, path, wordsFor(h, step.flags...))
				testkit.Must(t, err)
				s, err := readSettings(path)
				testkit.Must(t, err)
				text, faults := string(s.bytes()), faultsOf(h, entries(h, s, ""))
				if changed != step.changes || faults != nil || strings.Contains(sample, "\r") && strings.Count(text, "\r\n") != strings.Count(text, "\n") {
					t.Errorf("%s, step %d: changed is %v, with faults %v in\n%s", h.Name, i, changed, faults, text)
				}
			}
			_, err := Uninstall(h, path, "")
			testkit.Must(t, err)
			if left, _ := os.ReadFile(path); string(left) != sample {
				t.Errorf("%s left\n%q\nof\n%q", h.Name, left, sample)
			}
		}
	}
}

func TestALinkAndAModeAreKept(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such modes")
	}
	dir := t.TempDir()
	target, link := filepath.Join(dir, "dotfile"), filepath.Join(dir, "settings.json")
	testkit.Must(t, os.WriteFile(target, nil, 0o600))
	testkit.Must(t, os.Chmod(target, 0o640))
	testkit.Must(t, os.Symlink(target, link))
	_, err := Install(codex, link, wordsFor(codex))
	testkit.Must(t, err)
	info, err := os.Stat(target)
	testkit.Must(t, err)
	if files, _ := os.ReadDir(dir); info.Size() == 0 || info.Mode() != 0o640 || len(files) != 2 {
		t.Errorf("%d bytes, mode %v, among %v", info.Size(), info.Mode(), files)
	}
}

func TestFaultySettingsAreNamedAndNeverQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"a\": 1\n  \"b\": 2}":           "s.json:3:3: invalid character",
		`{"key": ` + testkit.Token() + `}`:     "s.json:1:9: invalid",
		`{"key": "` + testkit.Token() + `\q"}`: "s.json:1:9: invalid string",
		"{/* x */\n\"a\": 1, \"a\": 2}":        `s.json:2:9: key "a" is repeated`,
		`[]`:                                   "write them as an object",
		`{"hooks": []}`:                        "make it an object of events",
		`{"hooks": {"PreToolUse": {}}}`:        "make it a list of hooks",
		strings.Repeat("[", 1<<20):             "more than 20000",
	} {
		if _, err := parseSettings("s.json", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), testkit.Token()) {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}

// FuzzSettings requires that installing and uninstalling lose no comment and no other setting.
func FuzzSettings(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample)
	}
	f.Add(`{"hooks"/*m1*/:/*m2*/{"preToolUse":[1/*m3*/,//m4` + "\n" + `{"command":"bridle hook cursor"}/*m5*/]/*m6*/,/*m7*/}}`)
	f.Add(`{"hooks":{"PreToolUse":[{"hooks":[ //m1` + "\n" + `{"command":"bridle hook codex"}]}]}}`)
	marks := regexp.MustCompile(`m\d`)
	rest := func(s *settings) jsonv.Value {
		return s.value().With("hooks", jsonv.Value{}).With("version", jsonv.Value{})
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, h := range []*hook.Host{codex, cursor} {
			s, err := parseSettings("s.json", []byte(text))
			if err != nil {
				return
			}
			// What stands within one of our own hooks goes with it.
			kept, others := text, rest(s)
			for _, e := range entries(h, s, "") {
				kept = strings.Replace(kept, text[s.at(e.place).StartOffset:s.at(e.place).EndOffset], "", 1)
			}
			testkit.Must(t, install(h, s, wordsFor(h)))
			s, err = parseSettings("s.json", s.bytes())
			testkit.Must(t, err)
			if faults := faultsOf(h, entries(h, s, "")); faults != nil {
				t.Fatalf("%v in %s", faults, s.bytes())
			}
			uninstall(h, s, "")
			s, err = parseSettings("s.json", s.bytes())
			testkit.Must(t, err)
			lost := slices.ContainsFunc(marks.FindAllString(kept, -1), func(mark string) bool {
				return strings.Contains(kept, "/*"+mark+"*/") && !strings.Contains(string(s.bytes()), mark) ||
					strings.Contains(kept, "//"+mark+"\n") && !strings.Contains(string(s.bytes()), mark)
			})
			if lost || entries(h, s, "") != nil || !jsonv.Equal(rest(s), others) {
				t.Fatalf("%s left %s", h.Name, s.bytes())
			}
		}
	})
}

func TestAShellReadsQuotedWordsBack(t *testing.T) {
	testkit.Program(t, "sh")
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringOf(rapid.RuneFrom([]rune("a é'\"\\$`!*?~#;&|(){}<>=%"))).Draw(t, "word")
		words := command{"printf", "%s", word}
		line, err := commandLine(words, "linux")
		testkit.Must(t, err)
		out, err := exec.Command("sh", "-c", line).Output()
		if string(out) != word || !slices.Equal(split(line, os.Getenv), words) {
			t.Fatalf("%s gave %q and %q, %v", line, out, split(line, os.Getenv), err)
		}
	})
}

// Codex and Gemini CLI run the call unless status 2 comes with a reason.
func TestAKilledHookGivesStatus2AndAReason(t *testing.T) {
	program := filepath.Join(t.TempDir(), "killed")
	testkit.Must(t, os.WriteFile(program, []byte("#!/bin/sh\nkill -9 $$\n"), 0o700))
	line, err := commandLine([]string{program}, "linux")
	testkit.Must(t, err)
	for _, shell := range []string{"sh", "bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			testkit.Program(t, shell)
			_, err := exec.Command(shell, "-c", line).Output()
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || len(exit.Stderr) == 0 {
				t.Errorf("it ended with %v", err)
			}
		})
	}
}

func TestAnEarlierReleasesLineIsReplaced(t *testing.T) {
	s, err := parseSettings("s.json", []byte(`{"hooks":{"PreToolUse":[{"hooks":[{"command":"bridle hook codex || exit 2","timeout":30}]}]}}`))
	testkit.Must(t, err)
	if runtime.GOOS != "windows" && weakness(codex, entries(codex, s, "")[0]) == "" {
		t.Error("the doctor sees nothing amiss")
	}
	testkit.Must(t, install(codex, s, wordsFor(codex)))
	if faults := faultsOf(codex, entries(codex, s, "")); faults != nil || strings.Count(string(s.bytes()), "hook codex") != len(codex.Events()) {
		t.Errorf("%v in %s", faults, s.bytes())
	}
}

// The digest is one that Codex 0.177.3 gave.
func TestCodexsTrustIsRead(t *testing.T) {
	const state = "[hooks.state.'FILE:pre_tool_use:1:0']\ntrusted_hash = 'sha256:3e090fb4b9152d9fb4888d607c0cdda92da53888edba81069641afa35ead0d00'\n"
	for config, want := range map[string]string{
		state: "",
		"\ufeff" + strings.ReplaceAll(state, "\n", "\r\n"): "",
		"":                                      "skips the hook for PreToolUse",
		state + "enabled = false":               "skips the hook for PreToolUse",
		strings.Replace(state, "3e", "00", 1):   "skips the hook for PreToolUse",
		strings.Replace(state, ":1:", ":0:", 1): "skips the hook for PreToolUse",
		"features.hooks = false\n" + state:      "remove features.hooks",
		state + "[projects.'ROOT']\ntrust_level = 'untrusted'": "does not trust this project",
		"key = " + testkit.Token():                             "config.toml:1:",
	} {
		root, home := t.TempDir(), t.TempDir()
		e := entry{file: codex.ProjectFile(root), event: "PreToolUse", place: place{0, 0, 1, 0, 0}}
		e.value = jsonv.Own([]byte(`{"type":"command","command":"true","timeout":30}`))
		text := strings.NewReplacer("FILE", e.file, "ROOT", root).Replace(config)
		testkit.Must(t, os.WriteFile(filepath.Join(home, "config.toml"), []byte(text), 0o600))
		got := strings.Join(distrust([]entry{e}, root, filepath.Join(home, "hooks.json")), "")
		if (got == "") != (want == "") || !strings.Contains(got, want) || strings.Contains(got, testkit.Token()) {
			t.Errorf("%q: %s", config, got)
		}
	}
}

func TestLinesOnWindows(t *testing.T) {
	if line, _ := commandLine([]string{`C:\bin\bridle.exe`, `C:\my app\g.yaml`}, "windows"); line != `C:/bin/bridle.exe "C:/my app/g.yaml"` {
		t.Error(line)
	}
	for _, words := range [][]string{{`C:\my bin\bridle.exe`}, {"bridle", "%PATH%"}, {"bridle", "$x"}, {"bridle", "a\nb"}} {
		if line, err := commandLine(words, "windows"); err == nil {
			t.Error(line)
		}
	}
}

func TestALineThatDoesMoreIsNotOurs(t *testing.T) {
	for _, line := range []string{
		"bridle hook codex\nls", "bridle hook codex; ls", "bridle hook codex $(ls)", "bridle hook codex <(ls)", "bridle hook codex >x",
		"bridle hook codex || true", "echo hook codex", "bridle hook codex-x",
	} {
		if words := ownCommand(codex, line, "bridle"); words != nil {
			t.Errorf("%q: %q", line, words)
		}
	}
}

func TestSettingsThatTurnTheHookOffAreFound(t *testing.T) {
	found := []entry{{value: object("command", jsonv.NewString("mine"))}}
	for _, c := range []struct{ host, settings, want string }{
		{"claude-code", `{"disableAllHooks":true}`, "disableAllHooks"},
		{"claude-code", `{"disableAllHooks":false,"hooksConfig":{"enabled":false}}`, ""},
		{"gemini", `{"hooksConfig":{"enabled":false}}`, "hooksConfig.enabled"},
		{"gemini", `{"hooksConfig":{"disabled":["other","mine"]}}`, "hooksConfig.disabled"},
		{"gemini", `{"hooksConfig":{"enabled":true,"disabled":["other"]}}`, ""},
		{"codex", `{"disableAllHooks":true,"":["mine"]}`, ""},
	} {
		h, err := hook.Named(c.host)
		testkit.Must(t, err)
		if got := offSwitch(h, jsonv.Own([]byte(c.settings)), found); got != c.want {
			t.Errorf("%s, %s: %q", c.host, c.settings, got)
		}
	}
}
