package hook

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) {
	for name := range strings.FieldsSeq(`CLAUDE_PROJECT_DIR CURSOR_PROJECT_DIR COPILOT_PROJECT_DIR CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME
		COPILOT_HOME XDG_CONFIG_HOME CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ATTENDED CI GITHUB_ACTIONS`) {
		_ = os.Unsetenv(name) // The tests may be run by one of the hosts.
	}
	hostProcess = func() process { return process{terminal: true} }
	testkit.Main(m)
}

// runBy has the hook find that a process started it.
func runBy(t *testing.T, p process) {
	usual := hostProcess
	hostProcess = func() process { return p }
	t.Cleanup(func() { hostProcess = usual })
}

// A rig is a host's hook on a project, a home and a store of its own.
type rig struct {
	testing.TB
	Config
	root, home, data string
}

func newRig(t testing.TB, host *Host, policy string) *rig {
	p, err := guard.Load(guard.Source{Name: "guard.yaml", Text: strings.NewReader(policy)})
	testkit.Must(t, err)
	home, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	r := &rig{TB: t, root: filepath.Join(home, "app"), home: home, data: t.TempDir()}
	testkit.Must(t, os.Mkdir(r.root, 0o700))
	r.Config = Config{
		Host:  host,
		Enter: func(string) (string, error) { return filepath.Join(r.data, "hooks"), nil },
		Open: func() (Site, error) {
			e, err := core.Open(t.Context(), core.Config{Policy: p, Data: r.data})
			if err == nil {
				t.Cleanup(func() { testkit.Must(t, e.Close()) })
			}
			protected := append(SettingsFiles(r.root, r.home), filepath.Join(r.root, "guard.yaml"))
			advise := func(id string) string { return "run `bridle approvals approve " + id + "`." }
			return Site{gate.Gate{Judge: e}, local.Machine{Root: r.root, Home: r.home, Protected: protected}, p, advise}, err
		},
	}
	return r
}

func quote(s string) string {
	text, _ := json.Marshal(s)
	return string(text)
}

// send gives the hook the host's event for a stage, with further members.
func (r *rig) send(s stage, members string) (string, error) {
	out, err := Answer(r.Context(), r.Config, strings.NewReader(
		fmt.Sprintf(`{"hook_event_name":%q,%q:"s","cwd":%s,"added_later":[1],%s}`, r.Host.eventAt(s), r.Host.sessionKey, quote(r.root), members)))
	return string(out), err
}

func (r *rig) must(s stage, members string) string {
	r.Helper()
	out, err := r.send(s, members)
	testkit.Must(r, err)
	return out
}

func calling(tool, input string) string {
	return fmt.Sprintf(`"tool_name":%q,"tool_input":%s`, tool, input)
}

func (r *rig) running(line string) string {
	return calling(r.Host.shellTool, `{"command":`+quote(line)+`}`)
}

// permissionIn reads an answer as "pass", "ask" or "deny".
func permissionIn(answer string) string {
	v, _ := jsonv.Parse([]byte(answer), 8)
	said := v.Get("decision").Text + v.Get("permission").Text + v.Get("hookSpecificOutput").Get("permissionDecision").Text
	if answer == "" || answer == `{"permission":"allow"}` {
		return "pass"
	}
	return said
}

// logged returns the records of a type.
func (r *rig) logged(kind audit.Type) (records []audit.Record) {
	e, err := core.Open(r.Context(), core.Config{Access: core.Read, Data: r.data})
	testkit.Must(r, err)
	for record, err := range e.Records(r.Context(), audit.Query{Type: kind}) {
		testkit.Must(r, err)
		records = append(records, record)
	}
	testkit.Must(r, e.Close())
	return records
}
