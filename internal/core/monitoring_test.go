package core_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

// A watched store has two replicas, and a webhook that wants every notice.
type watched struct {
	*testing.T
	a, b    *core.Core
	config  core.Config
	rows    *sql.DB
	hook    *webhook.Hook
	notices chan string
	// ahead moves the replicas' clock.
	ahead atomic.Int64
}

func onWatchedStores(t *testing.T, test func(*watched)) {
	for _, driver := range []string{"sqlite", "pgx"} {
		t.Run(map[string]string{"sqlite": "SQLite", "pgx": "Postgres"}[driver], func(t *testing.T) {
			t.Parallel()
			policy, err := guard.Load(guard.Source{Text: strings.NewReader(`{allow: [{tool: read}], hold: [{tool: pay, approver: finance, expires: 1h}]}`)})
			testkit.Must(t, err)
			w := &watched{T: t, notices: make(chan string, 100)}
			w.config = core.Config{Policy: policy, Data: t.TempDir(), KeyFile: filepath.Join(t.TempDir(), "key")}
			w.config.Now = func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
			source := filepath.Join(w.config.Data, "bridle.db") + "?_pragma=busy_timeout(10000)"
			if driver == "pgx" {
				source = testkit.Postgres(t)
				w.config.Data, w.config.Database = "", source
			}
			w.a, w.b = w.open(w.config), w.open(w.config)
			w.rows, err = sql.Open(driver, source)
			testkit.Must(t, err)
			t.Cleanup(func() { testkit.Must(t, w.rows.Close()) })
			w.subscribe()
			test(w)
		})
	}
}

func (w *watched) open(c core.Config) *core.Core {
	e, err := core.Open(w.Context(), c)
	testkit.Must(w, err)
	w.Cleanup(func() { testkit.Must(w, e.Close()) })
	return e
}

func (w *watched) subscribe() {
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		n := jsonv.Own(body)
		w.notices <- n.Get("type").Text + " " + strings.Split(n.Get("data").Get("url").Text, "_")[0]
	}))
	w.Cleanup(receiver.Close)
	outbox, err := w.a.Outbox(w.Context())
	testkit.Must(w, err)
	w.hook, err = webhook.New(webhook.Config{URL: "*=" + receiver.URL, Console: "https://b.test", Secret: "whsec_" + strings.Repeat("abcd", 8)})
	testkit.Must(w, err)
	testkit.Must(w, w.hook.Subscribe(w.Context(), outbox))
}

// told delivers all that is queued, and compares it in any order.
func (w *watched) told(want ...string) {
	w.Helper()
	var queued int
	testkit.Must(w, w.rows.QueryRow("SELECT count(*) FROM outbox").Scan(&queued))
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	var got []string
	if queued > 0 {
		w.hook.Run(ctx, slog.New(slog.DiscardHandler), func(bool) {
			got = append(got, strings.Replace(<-w.notices, "https://b.test/console", "", 1))
			if len(got) == queued {
				cancel()
			}
		})
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		w.Errorf("told of %q, want %q", got, want)
	}
}

func (w *watched) decide(tool string, n int) {
	_, err := gate.Gate{Judge: w.a}.Guard(w.Context(), intent.Intent{Agent: "bot", Tool: tool, Args: fmt.Appendf(nil, `{"n":%d}`, n)})
	testkit.Must(w, err)
}

func (w *watched) edit(statement string) {
	_, err := w.rows.Exec(statement)
	testkit.Must(w, err)
}

// atOnce has both replicas do a thing twice.
func (w *watched) atOnce(do func(*core.Core) error) {
	var group sync.WaitGroup
	for _, e := range []*core.Core{w.a, w.b, w.a, w.b} {
		group.Go(func() {
			if err := do(e); err != nil {
				w.Error(err)
			}
		})
	}
	group.Wait()
}

func TestNoticesOfFreezesProposalsAndExpiringRequests(t *testing.T) {
	onWatchedStores(t, func(w *watched) {
		ctx := w.Context()
		remind := func(e *core.Core) error { return e.Remind(ctx) }
		w.decide("pay", 1)
		w.ahead.Store(int64(44 * time.Minute))
		w.atOnce(remind)
		w.decide("pay", 2)
		w.ahead.Store(int64(46 * time.Minute))
		w.atOnce(remind)
		w.decide("pay", 1)
		w.atOnce(remind)
		if backlogs, err := w.b.Backlogs(ctx); backlogs["bot"].Count != 2 || backlogs["bot"].Age < 46*time.Minute {
			w.Errorf("got %v, %v", backlogs, err)
		}
		w.ahead.Store(int64(2 * time.Hour)) // The second expires unseen.
		w.atOnce(remind)

		issued, err := w.a.AddKey(ctx, intent.Identity{Name: "maker", Holder: intent.Human, Roles: []string{"admin"}})
		testkit.Must(w, err)
		maker, err := w.b.WithKey(ctx, issued.APIKey, identity.Propose)
		testkit.Must(w, err)
		_, err = maker.Propose(ctx, intent.Proposal{Kind: intent.GuardPolicy, Reason: "Go.", Content: []byte(`{"name":"p","version":"1"}`)})
		testkit.Must(w, errors.Join(err, maker.Freeze(ctx, "bot", ""), maker.Unfreeze(ctx, "bot", ""), maker.Unfreeze(ctx, "bot", "")))
		w.told("approval.requested /requests/ap", "approval.requested /requests/ap", "approval.expiring /requests/ap",
			"change.proposed /changes/ch", "agent.frozen /agents", "agent.unfrozen /agents")
	})
}

// failed reports whether a new process knows of a failed check, in all the ways that it should.
func (w *watched) failed() bool {
	w.Helper()
	e := w.open(w.config)
	fault, err := e.FailedCheck(w.Context())
	testkit.Must(w, err)
	warnings, _ := e.Warnings(w.Context())
	snapshot, _ := e.Snapshot(w.Context())
	if !slices.Equal(warnings, snapshot.Warnings) || strings.Contains(fmt.Sprint(warnings), "check of the log failed") != (fault != nil) {
		w.Errorf("got %v, %q and %q", fault, warnings, snapshot.Warnings)
	}
	return fault != nil
}

func (w *watched) verifies(t audit.Trust) bool {
	reader := w.config
	reader.Access = core.Read
	report, err := w.open(reader).Verify(w.Context(), t, nil)
	testkit.Must(w, err)
	return report.OK
}

func TestAFailedCheckIsKeptAndToldOnce(t *testing.T) {
	onWatchedStores(t, func(w *watched) {
		for n := range 10 {
			w.decide("read", n)
		}
		check := func(e *core.Core) error { return failure(e.CheckPart(w.Context(), 1<<40)) }
		w.atOnce(check)
		if w.verifies(audit.Trust{Since: []byte(strings.Replace(w.checkpoint(), "\n11\n", "\n5\n", 1))}) || w.failed() {
			w.Fatal("a whole store is taken for broken, or a wrong checkpoint for right")
		}
		for _, edit := range [][2]string{
			{`UPDATE records SET body = replace(body, 'allow', 'block') WHERE seq = 4`, `UPDATE records SET body = replace(body, 'block', 'allow') WHERE seq = 4`},
			{`UPDATE records SET agent = 'other' WHERE seq = 4`, `UPDATE records SET agent = 'bot' WHERE seq = 4`},
			{`UPDATE calls SET body = replace(body, 'read', 'reed') WHERE seq = 4`, `UPDATE calls SET body = replace(body, 'reed', 'read')`},
			{`UPDATE records SET seq = -4 WHERE seq = 4`, `UPDATE records SET seq = 4 WHERE seq = -4`},
		} {
			w.edit(edit[0])
			w.atOnce(check)
			if fault, err := w.b.FailedCheck(w.Context()); fault == nil || fault.Record != 4 || !w.failed() || w.verifies(audit.Trust{}) {
				w.Fatalf("after %s: %+v, %v", edit[0], fault, err)
			}
			w.edit(edit[1])
			w.atOnce(check)
			if !w.failed() || !w.verifies(audit.Trust{}) || w.failed() {
				w.Fatalf("after %s, it is not Verify alone that ends the failure", edit[1])
			}
			w.told("log.check_failed /activity")
		}
		w.edit(`DELETE FROM calls WHERE seq = 2`)
		if w.verifies(audit.Trust{}) || !w.failed() {
			w.Error("what Verify found was not kept")
		}
		w.told("log.check_failed /activity")
	})
}

func (w *watched) checkpoint() string {
	snapshot, err := w.a.Snapshot(w.Context())
	testkit.Must(w, err)
	return snapshot.Checkpoint
}

func TestPartsCoverALongLogAndFindRecordsWithNewHashes(t *testing.T) {
	onWatchedStores(t, func(w *watched) {
		var decided []promise.Of[intent.Decision]
		for range 1200 {
			decided = append(decided, w.a.Submit(w.Context(), &call.Call{Agent: "bot", Tool: "read"}))
		}
		for _, d := range decided {
			testkit.Must(w, failure(d.Wait()))
		}
		for from, want := range map[int64][2]int64{0: {1000, 1000}, 1000: {201, 0}, 777: {424, 0}} {
			if part, err := w.b.CheckPart(w.Context(), from); [2]int64{part.Records, part.Next} != want || part.Fault != nil {
				w.Errorf("from %d: got %+v, %v", from, part, err)
			}
		}
		// Record 1004 completes no subtree, so with its own hash replaced its row agrees with itself.
		var body string
		testkit.Must(w, w.rows.QueryRow("SELECT body FROM records WHERE seq = 1004").Scan(&body))
		body = strings.Replace(body, "ungoverned", "executed", 1)
		leaf := tlog.RecordHash([]byte(body))
		_, err := w.rows.Exec("UPDATE records SET body = $1, hashes = $2 WHERE seq = 1004", body, leaf[:])
		testkit.Must(w, err)
		if part, err := w.b.CheckPart(w.Context(), 1000); part.Fault == nil {
			w.Errorf("got %+v, %v", part, err)
		}
	})
}

func TestARestoreAccountsForARollback(t *testing.T) {
	onWatchedStores(t, func(w *watched) {
		w.decide("read", 1)
		w.edit(`CREATE TABLE earlier AS SELECT * FROM head`)
		testkit.Must(w, w.a.Freeze(w.Context(), "bot", ""))
		w.edit(`DELETE FROM records WHERE seq = 2; DELETE FROM control WHERE kind = 'freeze'; DELETE FROM head; INSERT INTO head SELECT * FROM earlier`)
		if part, err := w.a.CheckPart(w.Context(), 0); part.Fault == nil || !w.failed() {
			w.Fatalf("got %+v, %v", part, err)
		}
		testkit.Must(w, failure(w.open(w.config).Restored(w.Context(), "")))
		if w.failed() {
			w.Error("it still counts as failed")
		}
	})
}
