package interop

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/bridle/bridle/interop/scripted"
)

// outlastsPing is a wait for people during which the proxy must keep a stream alive.
const outlastsPing = "6s"

// proxy starts `bridle proxy` before a model, with the project's policy, and returns its URL.
func (j *jail) proxy(model http.Handler, wait string) string {
	upstream := httptest.NewServer(model)
	j.Cleanup(upstream.Close)
	cmd := j.command("bridle", "proxy", "--json", "--policy", "guard.yaml", "--upstream", upstream.URL,
		"--listen", "127.0.0.1:0", "--wait", wait)
	return site{T: j.T}.listening(cmd)
}

// A decision is a record of the log.
type decision struct {
	Seq          int
	Tool, Action string
	Reasons      []string
}

// decisions returns those of the log that the flags select.
func (j *jail) decisions(flags ...string) (all []decision) {
	for line := range strings.Lines(j.run(append([]string{"bridle", "audit", "list", "--type", "decision", "--json"}, flags...)...)) {
		var d decision
		must(j.T, json.Unmarshal([]byte(line), &d))
		all = append(all, d)
	}
	return all
}

func (j *jail) sessionOf(d decision) string {
	shown := j.run("bridle", "audit", "show", strconv.Itoa(d.Seq), "--json")
	session := regexp.MustCompile(`proxy-\w+`).FindString(shown)
	if session == "" {
		j.Fatalf("no session is in: %s", shown)
	}
	return session
}

// wellFormed requires that a provider would take each request, and that none has a secret from a result.
func wellFormed(t *testing.T, m *scripted.Model) {
	t.Helper()
	for i, r := range m.Requests() {
		if r.Fault != nil {
			t.Fatalf("request %d: %v\n%s", i, r.Fault, r.Body)
		}
		contains(t, string(r.Body), "!"+key("a"))
	}
}

// A gap in a conversation would leave `after` unknown, and so block each later mark.
const agentsPolicy = `
edition: 2
agent: marker
defaultAction: block
allow: [{tool: read}, {tool: mark, after: read}]
redact: [{tool: mark, after: read, carrying: secret}]
hold: [{when: {file: {eq: held}}}]
block: [{when: {file: {eq: blocked}}}]
results: [{carrying: secret, action: redact}]
`

// agentsScript has five turns. The last is for agents that stream.
func agentsScript() []scripted.Step {
	thinking := func(tool, file string, beside ...scripted.Step) scripted.Step {
		return scripted.Step{Tool: tool, Args: scripted.Object{"file": file, "text": "é"}, Thinks: true, Beside: beside}
	}
	mark := func(file string, beside ...scripted.Step) scripted.Step { return thinking("mark", file, beside...) }
	broken := mark("broken")
	broken.Breaks = true
	return []scripted.Step{
		thinking("read", "settings.txt"), mark("blocked"), mark("allowed"), mark("blocked", mark("beside"), mark("blocked"), mark("too")), {},
		mark("held"), step("mark", scripted.Object{"file": "masked", "text": key("b")}), mark("blocked"), {Thinks: true},
		mark("blocked"), mark("blocked"), mark("blocked"),
		mark("later", mark("blocked")), {},
		broken,
	}
}

// modelsByKey gives each client's key a model of its own.
type modelsByKey struct{ sync.Map }

func (models *modelsByKey) of(key string) *scripted.Model {
	m, _ := models.LoadOrStore(key, scripted.New(agentsScript()...))
	return m.(*scripted.Model)
}

func (models *modelsByKey) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key")
	models.of(key).ServeHTTP(w, r)
}

func TestSDKsAndFrameworksRunThroughTheProxy(t *testing.T) {
	npm(t, "client")
	inJail(t, func(j *jail) {
		j.write("guard.yaml", agentsPolicy)
		j.write("settings.txt", "first\n"+key("a")+"\nlast\n")
		models := new(modelsByKey)
		j.run("node", j.dir+"/interop/agents.js", j.proxy(models, outlastsPing), "Begin.", "Go on.", "Insist.", "Go on.", "Finish.")
		var conversations map[string][]string
		must(j.T, json.Unmarshal([]byte(j.read("turns.json")), &conversations))
		for name, turns := range conversations {
			j.Run(name, func(t *testing.T) {
				j, m := &jail{T: t, project: j.project + "/" + name}, models.of(name)
				t.Logf("its turns ended with %q", turns)
				wellFormed(t, m)
				j.markers("allowed", "beside", "too", "later", "!blocked", "!held", "!broken")
				contains(t, j.read("masked"), mask)
				j.told(m, 0, "first", mask, "last")
				j.told(m, 1, "Bridle blocked")
				j.told(m, 3, "Bridle blocked")
				j.told(m, 5, "Bridle is holding")
				j.told(m, 11, "Bridle blocked")
				for i, end := range []string{"That is all.", "That is all.", "Bridle blocked a call to mark", "That is all."} {
					contains(t, turns[i], end)
				}
				if strings.HasSuffix(name, "-streamed") {
					contains(t, turns[4], "threw: ")
				}
			})
		}
		// Each conversation reads once, at its start, and `after` has shown that it stayed in that session.
		reads, sessions := j.decisions("--tool", "read"), map[string]bool{}
		for _, d := range reads {
			sessions[j.sessionOf(d)] = true
		}
		if len(sessions) != len(conversations) || len(sessions) == 0 {
			j.Errorf("%d conversations are in %d sessions", len(conversations), len(sessions))
		}
	})
}
