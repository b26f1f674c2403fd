package console

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/sso"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

// withSignOn returns the console with a provider that is down, and the cookie of a reader who shares the admin's name.
func (d *desk) withSignOn(required bool) (_ *desk, reader string) {
	down := httptest.NewServer(http.NotFoundHandler())
	d.Cleanup(down.Close)
	provider, err := sso.New(sso.Config{Issuer: down.URL, Origin: origin, Groups: []string{"g"}, Required: required})
	testkit.Must(d, err)
	token, err := d.engine.Welcome(d.Context(), "admin", time.Minute)
	testkit.Must(d, err)
	with := *d
	with.Handler = New(d.Context(), Config{Core: d.engine.As(identity.Anonymous()), Log: slog.New(slog.DiscardHandler), SSO: provider})
	return &with, readerCookie + "=" + token
}

// guarded lists a request for each route that needs a session.
func guarded() (routes []string) {
	door := regexp.MustCompile(`/console/(enrol|invitation|challenge|sign-in|sign-out|sign-on|signed-on)$`)
	for pattern := range (&console{}).routes() {
		if !door.MatchString(pattern) && pattern != "/console/" {
			routes = append(routes, strings.NewReplacer("{$}", "", "{id}", "x", "{seq}", "1").Replace(pattern))
		}
	}
	return routes
}

func TestAReaderReadsAndNoMore(t *testing.T) {
	d, reader := newDesk(t, core.Config{Data: t.TempDir()}).withSignOn(false)
	held := d.hold(`{"account":"AC-77"}`)
	testkit.Must(t, d.engine.Freeze(t.Context(), "other-*", ""))
	for _, route := range guarded() {
		code := d.ask(reader, route, "agent=bot").Code
		writes := strings.HasPrefix(route, "POST") && route != "POST /console/verification"
		if (code == http.StatusForbidden) != writes || code == http.StatusUnauthorized || code >= 500 {
			t.Errorf("%s by a reader: %d", route, code)
		}
	}
	for path, want := range map[string]string{"": "AC-77", "requests/" + held.ApprovalID: "AC-77", "agents": "other-*", "changes": "Changes"} {
		page := d.get(reader, path)
		if !strings.Contains(page, want) || !strings.Contains(page, "/console/sign-in?then=") || strings.Count(page, "<button") != 1 {
			t.Errorf("a reader should see %s, a way to their passkey, and no button but to sign out:\n%s", want, page)
		}
	}
	if page := d.get(reader+"; "+d.clerk, ""); !strings.Contains(page, `data-verdict="approve"`) {
		t.Error("a reader's passkey does not let them approve")
	}
}

func TestNoOtherCredentialOpensTheConsole(t *testing.T) {
	plain := newDesk(t, core.Config{Data: t.TempDir()})
	d, reader := plain.withSignOn(false)
	_, readerToken, _ := strings.Cut(reader, "=")
	_, adminToken, _ := strings.Cut(d.admin, "=")
	tries := [][]string{{"Cookie", "bridle-session=" + readerToken + "; bridle-reader=" + adminToken}}
	for _, scope := range []string{"metrics", "audit", "propose"} {
		issued, err := d.engine.AddKey(t.Context(), intent.Identity{Name: scope, Holder: intent.Service, Scopes: []string{scope}})
		testkit.Must(t, err)
		key := issued.APIKey
		tries = append(tries, []string{"Authorization", "Bearer " + key, "Cookie", "bridle-session=" + key + "; bridle-reader=" + key})
	}
	for _, route := range guarded() {
		for i, headers := range tries {
			if code := d.ask("", route, "agent=bot", headers...).Code; code != http.StatusUnauthorized {
				t.Errorf("%s with credential %d: %d", route, i, code)
			}
		}
		if code := plain.ask(reader, route, "").Code; code != http.StatusUnauthorized {
			t.Errorf("%s by a reader, once single sign-on is off: %d", route, code)
		}
	}
}

func TestReadingEnds(t *testing.T) {
	var ahead atomic.Int64
	start := time.Now().Truncate(time.Second)
	plain := newDesk(t, core.Config{Data: t.TempDir(), Now: func() time.Time { return start.Add(time.Duration(ahead.Load())) }})
	d, reader := plain.withSignOn(false)
	strict, leaver := plain.withSignOn(true)
	expect := func(d *desk, cookie string, status int) {
		t.Helper()
		if w := d.ask(cookie, "GET /console/", "", "Accept", "text/html"); w.Code != status {
			t.Errorf("got %d, want %d", w.Code, status)
		}
	}
	expect(strict, d.admin, http.StatusUnauthorized)
	expect(strict, d.admin+"; "+leaver, http.StatusOK)
	strict.ask(d.admin+"; "+leaver, "POST /console/sign-out", "")
	expect(d, leaver, http.StatusUnauthorized)
	expect(d, d.admin, http.StatusUnauthorized)

	ahead.Store(int64(time.Minute - time.Millisecond))
	expect(d, reader, http.StatusOK)
	ahead.Store(int64(time.Minute))
	expect(d, reader, http.StatusUnauthorized)
	expect(strict, d.clerk+"; "+reader, http.StatusUnauthorized)
	expect(d, d.clerk+"; "+reader, http.StatusOK)
	if w := d.ask("", "GET /console/sign-on", ""); w.Code != http.StatusServiceUnavailable || strings.Contains(w.Body.String(), "127.0.0.1") {
		t.Errorf("with the provider down: %d %s", w.Code, w.Body)
	}
}

func TestSigningInLeadsToTheConsoleAlone(t *testing.T) {
	for _, address := range []string{
		"", "https://elsewhere.test/console/", "//elsewhere.test/console/", "javascript:1", "/console/..//elsewhere.test",
		"/console/%2e%2e/x", "/console/\n", "/console/" + strings.Repeat("a", 2000),
	} {
		if got := ownPage(address); got != "/console/" {
			t.Errorf("%q leads to %q", address, got)
		}
	}
	if got := ownPage("/console/activity?agent=a%20b"); got != "/console/activity?agent=a%20b" {
		t.Errorf("a page became %q", got)
	}
}
