package console

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const origin = "https://bridle.test"

// A desk is a console, with the cookies of a clerk and of an admin.
type desk struct {
	testing.TB
	http.Handler
	engine       *core.Core
	clerk, admin string
	// devices holds each cookie's passkey.
	devices map[string]*testkit.Passkey
}

func newDesk(t testing.TB, c core.Config) *desk {
	return deskUnder(t, c, `{allow: [{tool: read}], hold: [{tool: pay, approver: finance}], budgets: {calls: {limit: 1e9, per: day}}}`)
}

func deskUnder(t testing.TB, c core.Config, policy string) *desk {
	fixed, err := guard.Load(guard.Source{Text: strings.NewReader(policy)})
	if testkit.Must(t, err); !c.Governed {
		c.Policy = fixed
	}
	e, err := core.Open(t.Context(), c)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, e.Close()) })
	d := &desk{TB: t, Handler: New(t.Context(), Config{Core: e, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}), engine: e, devices: map[string]*testkit.Passkey{}}
	_, err = e.AddKey(t.Context(), intent.Identity{Name: "default", Holder: intent.Agent})
	testkit.Must(t, err)
	d.clerk, d.admin = d.enrol("finance"), d.enrol("admin")
	return d
}

func (d *desk) enrol(role string) (cookie string) {
	_, err := d.engine.AddKey(d.Context(), intent.Identity{Name: role, Holder: intent.Human, Roles: []string{role}})
	testkit.Must(d, err)
	link, _, err := d.engine.Invite(d.Context(), role, origin)
	testkit.Must(d, err)
	_, token, _ := strings.Cut(link, "#")
	device := testkit.NewPasskey(origin)
	set := d.ask("", "POST /console/enrol", fmt.Sprintf(`{"token":%q,"credential":%s}`, token, device.Create(token))).Header().Get("Set-Cookie")
	cookie, attributes, _ := strings.Cut(set, "; ")
	if attributes != "Path=/console/; HttpOnly; Secure; SameSite=Lax" {
		d.Fatalf("the cookie is %q", set)
	}
	d.devices[cookie] = device
	return cookie
}

func (d *desk) ask(cookie, route, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	r, w := httptest.NewRequest(method, origin+path, strings.NewReader(body)), httptest.NewRecorder()
	for pair := range slices.Chunk(append([]string{"Cookie", cookie, "Content-Type", "application/x-www-form-urlencoded"}, headers...), 2) {
		r.Header.Set(pair[0], pair[1])
	}
	d.ServeHTTP(w, r)
	return w
}

func (d *desk) get(cookie, path string) string {
	d.Helper()
	w := d.ask(cookie, "GET /console/"+path, "", "Accept", "text/html")
	if w.Code != http.StatusOK {
		d.Fatalf("%s: %d %s", path, w.Code, w.Body)
	}
	return w.Body.String()
}

func (d *desk) hold(args string) intent.Decision {
	d.Helper()
	held, err := (gate.Gate{Judge: d.engine}).Guard(d.Context(), intent.Intent{Tool: "pay", Args: []byte(args)})
	testkit.Must(d, err)
	return held
}

func TestEveryRouteChecksWhoAsksAndFromWhere(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir()})
	open := []string{"GET /console/enrol", "POST /console/invitation", "POST /console/enrol", "POST /console/challenge", "POST /console/sign-in",
		"POST /console/sign-out", "GET /console/sign-in", "GET /console/sign-on", "GET /console/signed-on"}
	for pattern := range (&console{}).routes() {
		route := regexp.MustCompile(`^/`).ReplaceAllString(strings.NewReplacer("{$}", "", "{id}", "x", "{seq}", "1").Replace(pattern), "PUT /")
		w := d.ask("", route, "{}")
		if !slices.Contains(open, pattern) && w.Code != http.StatusUnauthorized || w.Header().Get("Content-Security-Policy") != policy {
			t.Errorf("%s with no session: %d, %v", route, w.Code, w.Header())
		}
		for _, header := range [][]string{{"Sec-Fetch-Site", "same-site"}, {"Origin", "https://elsewhere.test"}} {
			if w := d.ask(d.admin, route, "agent=bot", header...); !strings.HasPrefix(route, "GET") && w.Code != http.StatusForbidden {
				t.Errorf("%s with %v: %d", route, header, w.Code)
			}
		}
	}
	for _, route := range []string{"POST /console/agents/unfreeze", "POST /console/changes/x/statement", "POST /console/changes/x/answer"} {
		if w := d.ask(d.clerk, route, "agent=bot"); w.Code != http.StatusForbidden {
			t.Errorf("%s by a clerk: %d", route, w.Code)
		}
	}
}

func TestBadInputIsExplained(t *testing.T) {
	for name, store := range map[string]func(*testing.T) core.Config{
		"SQLite": func(t *testing.T) core.Config { return core.Config{Data: t.TempDir()} },
		"PostgreSQL": func(t *testing.T) core.Config {
			return core.Config{Database: testkit.Postgres(t), KeyFile: t.TempDir() + "/key"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, store(t))
			draft := "POST /console/requests/" + d.hold("{}").ApprovalID + "/statement"
			for _, c := range [][3]string{
				{draft, `{"verdict":"maybe"}`, "approve or reject"},
				{draft, `{"verdict":"reject","reason":" "}`, "Give a reason"},
				{draft, `{"verdict":"reject","reason":"` + testkit.Token() + `"}`, "holds a secret"},
				{draft, `{"verdict":"approve","correction":"{"}`, "not JSON"},
				{draft, `{"verdict":"approve","correction":"{}"}`, "escalated run alone"},
				{draft, `{"verdict":"reject","verdict":"approve"}`, "cannot be read"},
				{"POST /console/sign-in", strings.Repeat(" ", maxBody+1), "longer than the limit"},
				{"POST /console/agents/freeze", "agent=", "gent"},
				{"GET /console/requests/%00", "", "no such request"},
				{"GET /console/changes/%ff", "", "no such change"},
				{"GET /console/records/-1", "", "no such record"},
				{"GET /console/records/0/receipt", "", "not a decision"},
				{"GET /console/activity?from=yesterday", "", "Write a date"},
				{"GET /console/activity?show=some", "", "from the list"},
			} {
				if w := d.ask(d.clerk, c[0], c[1]); w.Code/100 != 4 || !strings.Contains(w.Body.String(), c[2]) {
					t.Errorf("%s %.60s: %d %s", c[0], c[1], w.Code, w.Body)
				}
			}
			for _, path := range []string{"activity?agent=%00%ff&tool=%25&before=x", "activity?from=0000-01-01&to=9999-12-31", "?request=%00&agent=%00&q=%ff%5c&skip=99999999999", "review?request=%00", "agents?after=%00", "records/0"} {
				d.get(d.clerk, path)
			}
		})
	}
}

func TestNothingIsAnsweredUnseen(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir()})
	long := d.hold(`{"text":"` + strings.Repeat("word ", maxInline) + `end","rows":[` + strings.Repeat("0,", maxNodes) + `4711],"a":[[[[[[[["deepest"]]]]]]]]}`)
	if inbox := d.get(d.clerk, ""); strings.Contains(inbox, "data-sign") || !strings.Contains(inbox, "Open the request") {
		t.Errorf("the inbox takes an answer to a call that it does not show:\n%s", inbox)
	}
	alone := d.get(d.clerk, "requests/"+long.ApprovalID)
	for _, text := range []string{"word end", ",4711]", "deepest", "data-sign"} {
		if !strings.Contains(alone, text) {
			t.Errorf("the request's page lacks %s", text)
		}
	}
}

func TestAgentsTextStaysText(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir()})
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.StringN(0, 3, -1), rapid.SampledFrom([]string{
			"<blink>", `"`, "'", "</textarea><blink>", "\u202e", "\u2066", "\u200b", "\x00", "\r", "\n", "\U000e0041", strings.Repeat("a\u202e", maxMarks+1),
		})), 0, 6).Draw(t, "parts"), "")
	})
	rapid.Check(t, func(t *rapid.T) {
		key, value := text.Draw(t, "key"), text.Draw(t, "value")
		args, err := jsonv.Marshal(map[string][]string{key: {value}})
		testkit.Must(t, err)
		held := d.hold(string(args))
		testkit.Must(t, d.engine.Freeze(d.Context(), "<blink>", value))
		for _, path := range []string{"list?q=" + held.ApprovalID, "requests/" + held.ApprovalID, fmt.Sprint("records/", held.Record), fmt.Sprint("records/", held.Record+1), "agents", "activity",
			"review?request=" + held.ApprovalID, fmt.Sprint("timeline?record=", held.Record)} {
			if html := d.get(d.clerk, path); strings.Contains(html, "<blink") || strings.ContainsFunc(html, func(r rune) bool { return r != '\n' && textio.Invisible(r) }) {
				t.Fatalf("%s:\n%s", path, html)
			}
		}
	})
}
