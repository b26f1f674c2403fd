package console

import (
	"bytes"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/testkit"
)

// A tale is a refund that is held, repeated, approved, released and paid, and another that is rejected.
type tale struct {
	*desk
	held, repeat, answer, release, outcome, refused int64
	request, rejected                               string
}

func newTale(t *testing.T, c core.Config) tale {
	s := tale{desk: deskUnder(t, c, `{provenance: balanced, allow: [{tool: read}], hold: [{id: big, tool: pay, approver: finance}]}`)}
	ask := func(tool, args string) intent.Decision {
		d, err := (gate.Gate{Judge: s.engine}).Guard(t.Context(), intent.Intent{Tool: tool, User: "ann", Session: "chat", Args: []byte(args)})
		testkit.Must(t, err)
		return d
	}
	_, err := (gate.Gate{Judge: s.engine}).Observe(t.Context(), intent.Event{Kind: intent.Prompt, User: "ann", Session: "chat", Text: "Pay."})
	testkit.Must(t, err)
	ask("read", `{"order":"100%_sure"}`)
	held := ask("pay", `{"order":"A-17"}`)
	s.held, s.request, s.repeat = held.Record, held.ApprovalID, ask("pay", `{"order":"A-17"}`).Record
	s.sign(s.clerk, "requests/"+s.request, choice{Verdict: intent.Approve})
	s.release = ask("pay", `{"order":"A-17"}`).Record
	s.answer, s.outcome = s.release-1, s.release+1
	testkit.Must(t, s.engine.Report(t.Context(), s.release, intent.Succeeded))
	refused := ask("pay", `{"order":"B-2"}`)
	s.refused, s.rejected = refused.Record, refused.ApprovalID
	s.sign(s.clerk, "requests/"+refused.ApprovalID, choice{Verdict: intent.Reject, Reason: "Not ours."})
	testkit.Must(t, s.engine.Freeze(t.Context(), "default", "A drill."))
	return s
}

func onBothStores(t *testing.T, test func(*testing.T, core.Config)) {
	t.Run("SQLite", func(t *testing.T) { test(t, core.Config{Data: t.TempDir()}) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, core.Config{Database: testkit.Postgres(t), KeyFile: t.TempDir() + "/key"}) })
}

func TestActivityFindsWhatIsAskedFor(t *testing.T) {
	onBothStores(t, func(t *testing.T, c core.Config) {
		s, minute := newTale(t, c), func(d time.Duration) string { return time.Now().UTC().Add(d).Format(minuteLayout) }
		for query, want := range map[string][]int64{
			"approver=FIN":                {s.refused + 1, s.answer},
			"approver=fin&q=a-17":         {s.answer},
			"approver=fin&user=ann":       {s.refused + 1, s.answer},
			"approver=fin&user=bo":        nil,
			"approver=admin":              nil,
			"request=" + s.request:        {s.release, s.answer, s.repeat, s.held},
			"q=" + s.request:              {s.release, s.answer, s.repeat, s.held},
			"q=not+OURS":                  {s.refused + 1},
			"q=%25_":                      {s.held - 1},
			"q=signature":                 nil,
			"rule=big&show=hold":          {s.refused, s.repeat, s.held},
			"tool=ea":                     {s.held - 1},
			"tool=%22ea%22":               nil,
			"show=would-stop":             nil,
			"from=" + minute(time.Hour):   nil,
			"to=" + minute(-time.Hour):    nil,
			"tool=ea&to=" + minute(0):     {s.held - 1},
			"from=0001-01-02&agent=other": nil,
		} {
			var got []string
			for _, match := range regexp.MustCompile(`aria-label="Record (\d+)"`).FindAllStringSubmatch(s.get(s.clerk, "activity?"+query), -1) {
				got = append(got, match[1])
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s: got %v, want %v", query, got, want)
			}
		}
		s.shows(s.clerk, "activity", "<dt>Held</dt><dd>3<", `Asked ">2<`, "50% of 2 answers")
		s.shows(s.clerk, "activity?q=B-2", "<dt>Allowed</dt><dd>0<", "<dt>Held</dt><dd>1<", "0% of 1 answer")
		s.shows(s.clerk, "activity?approver=fin", "<dt>Held</dt><dd>2<", "50% of 2 answers")
	})
}

func TestEachRecordOfAStoryLeadsToItsWholeReceipt(t *testing.T) {
	onBothStores(t, func(t *testing.T, c core.Config) {
		s := newTale(t, c)
		key, err := s.engine.PublicKey(t.Context())
		testkit.Must(t, err)
		const paid, rejected = "hold approve allow succeeded", "hold reject"
		for seq, want := range map[int64]string{
			s.held: paid, s.repeat: paid, s.answer: paid, s.release: paid, s.outcome: paid, s.refused: rejected, s.refused + 1: rejected,
		} {
			link := regexp.MustCompile(`records/\d+/receipt`).FindString(s.get(s.clerk, fmt.Sprint("records/", seq)))
			receipt, err := audit.VerifyReceipt(bytes.NewBufferString(s.get(s.clerk, link)), key)
			testkit.Must(t, err)
			var kinds []string
			for _, r := range receipt.Records {
				if r.Tool != "" && r.Seq != s.repeat {
					kinds = append(kinds, kind(r))
				}
			}
			if got := strings.Join(kinds, " "); got != want {
				t.Errorf("from record %d, the receipt has %q, want %q", seq, got, want)
			}
		}
	})
}

// Each column of each table is given false values in turn. No page may show one, but in an event, which says that it is not proven.
func TestNoPageShowsWhatWasPlanted(t *testing.T) {
	dir := t.TempDir()
	s := newTale(t, core.Config{Data: dir})
	db, err := sql.Open("sqlite", filepath.Join(dir, "bridle.db")+"?_pragma=busy_timeout(10000)&_pragma=synchronous(off)")
	testkit.Must(t, err)
	defer func() { testkit.Must(t, db.Close()) }()
	exec := func(statements string) {
		_, err := db.ExecContext(t.Context(), statements)
		testkit.Must(t, err)
	}
	var columns string
	testkit.Must(t, db.QueryRowContext(t.Context(), `SELECT group_concat(m.name || ' ' || c.name || ' ' || c.type)
		FROM sqlite_schema m, pragma_table_info(m.name) c WHERE m.type = 'table' AND c.pk = 0
		AND m.name IN ('records', 'calls', 'requests', 'events', 'policies', 'control', 'tallies', 'sightings')`).Scan(&columns))
	pages := []string{"activity", "activity?approver=fin", "agents", fmt.Sprint("timeline?record=", s.held)}
	pages = append(pages, "requests/"+s.request, "requests/"+s.rejected)
	s.shows(s.clerk, "requests/"+s.rejected, "Rejected</a> by <bdi>finance</bdi>: <bdi>Not ours.", "Prompt", "100%_sure", "Released")
	for _, seq := range []int64{s.held, s.answer, s.release} {
		pages = append(pages, fmt.Sprint("records/", seq))
	}
	events := regexp.MustCompile(`(?s)<li id="event-.*?not proven.*?</li>`)
	for column := range strings.SplitSeq(columns, ",") {
		var table, name, sort string
		_, err := fmt.Sscan(column, &table, &name, &sort)
		testkit.Must(t, err)
		values := []string{name + " + 1"}
		if sort == "TEXT" {
			values = []string{"'planted' || rowid", name}
			for _, word := range []string{"finance", "A-17", "drill", "Not ours", "read"} {
				values[1] = fmt.Sprintf("replace(%s, '%s', 'planted')", values[1], word)
			}
		} else if !strings.Contains(sort, "INT") {
			values = []string{"x'00'"}
		}
		for _, value := range values {
			exec(fmt.Sprintf("CREATE TABLE saved AS SELECT * FROM %s; UPDATE %[1]s SET %s = %s", table, name, value))
			for _, path := range pages {
				html := s.ask(s.clerk, "GET /console/"+path, "", "Accept", "text/html").Body.String()
				if strings.Contains(events.ReplaceAllString(html, ""), "planted") {
					t.Errorf("with %s.%s = %s, %s shows it", table, name, value, path)
				}
			}
			fault, _ := s.engine.FailedCheck(t.Context())
			if report, _ := s.engine.Verify(t.Context(), audit.Trust{}, nil); fault != nil && report.OK {
				t.Errorf("with %s.%s = %s, a page found a fault and verifying does not", table, name, value)
			} else if fault == nil && !report.OK && table != "control" {
				t.Errorf("with %s.%s = %s, no page found that %s", table, name, value, report.Reason)
			}
			exec(fmt.Sprintf("DELETE FROM %s; INSERT INTO %[1]s SELECT * FROM saved; DROP TABLE saved; DELETE FROM marks", table))
		}
	}
	for _, change := range []string{
		fmt.Sprintf("UPDATE records SET body = (SELECT body FROM records WHERE seq = %d) WHERE seq = %d", s.refused+1, s.answer),
		fmt.Sprintf("DELETE FROM calls WHERE seq = %d", s.release),
	} {
		exec(change)
	}
	for _, seq := range []int64{s.answer, s.release} {
		if w := s.ask(s.clerk, fmt.Sprint("GET /console/records/", seq), ""); w.Code == http.StatusOK {
			t.Errorf("record %d is shown as proven:\n%s", seq, w.Body)
		}
	}
}

func TestAChangeThatCannotBeApprovedSaysWhy(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir(), Governed: true})
	maker := d.maker()
	propose := func(kind intent.ChangeKind, content string) string {
		c, err := maker.Propose(t.Context(), intent.Proposal{Kind: kind, Reason: "It is needed.", Content: []byte(content)})
		testkit.Must(t, err)
		d.shows(d.admin, "changes/"+c.ID, `data-verdict="approve"`)
		return "changes/" + c.ID
	}
	stale := func(path, cause string) {
		t.Helper()
		d.shows(d.admin, "changes", cause)
		if html := d.get(d.admin, path); strings.Contains(html, `data-verdict="approve"`) || !strings.Contains(html, cause) {
			t.Errorf("the page offers approval, or lacks %q:\n%s", cause, html)
		}
	}
	first, second := propose(intent.GuardPolicy, `{"name":"a","agent":"*"}`), propose(intent.GuardPolicy, `{"name":"a","agent":"b*"}`)
	tied := propose(intent.GuardPolicy, `{"name":"c","agent":"*"}`)
	person := propose(intent.Person, `{"person":"newcomer","sha256":"`+strings.Repeat("a", 64)+`"}`)
	d.sign(d.admin, first, choice{Verdict: intent.Approve})
	stale(second, "has changed since this was proposed")
	stale(tied, "could cover the same agent")
	_, err := d.engine.AddKey(t.Context(), intent.Identity{Name: "newcomer", Holder: intent.Agent})
	testkit.Must(t, err)
	stale(person, "Nobody can approve this now: the name is taken")
	last := propose(intent.GuardPolicy, `{"name":"d","agent":"default"}`)
	testkit.Must(t, d.engine.Revoke(t.Context(), "maker", ""))
	stale(last, "is no longer an admin")
}
