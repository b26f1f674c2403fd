package core_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/testkit"
)

const allowAll = `defaultAction: allow`

// frozenSite has record 0, three decisions, and then a freeze of their agent.
func frozenSite(t *testing.T) (*site, *core.Core) {
	s := newSite(t)
	e := s.open(allowAll)
	for range 3 {
		s.expect(e, pay("7"), intent.Allow)
	}
	s.sql(`CREATE TABLE old_head AS SELECT * FROM head`)
	testkit.Must(t, e.Freeze(t.Context(), "default", ""))
	return s, e
}

func TestAChangedStoreFailsAndAuthorizesNothing(t *testing.T) {
	for statement, want := range map[string]string{
		`UPDATE records SET body = replace(body, '"allow"', '"block"') WHERE seq = 2`: "record 2 does not have the hash",
		`UPDATE records SET body = replace(body, 'default', 'another') WHERE seq = 4`: "first 5 records are not those",
		`UPDATE records SET action = 'block' WHERE seq = 2`:                           "columns stored with record 2",
		`UPDATE records SET hashes = salt FROM calls WHERE records.seq = 3`:           "columns stored with record 3",
		`DELETE FROM records WHERE seq = 2`:                                           "dropped",
		`DELETE FROM records WHERE seq = 0`:                                           "record 1 stands where",
		`DELETE FROM records WHERE seq = 4; DELETE FROM control`:                      "tail was cut",
		`UPDATE calls SET body = replace(body, '7', '8') WHERE seq = 1`:               "call stored with record 1",
		`DELETE FROM calls WHERE seq = 3`:                                             "call of record 3 is gone",
		`DELETE FROM control`:                                                         "control state",
		`UPDATE control SET name = 'another'`:                                         "control state",
		`DELETE FROM head; DELETE FROM records; DELETE FROM calls`:                    "ends with no checkpoint",
		`DELETE FROM head`: "no checkpoint",
		`DELETE FROM control; UPDATE head SET seal = (SELECT seal FROM old_head)`: "seal covers 4 records",
		`UPDATE head SET seal = checkpoint`:                                       "not a seal",
	} {
		t.Run(want, func(t *testing.T) {
			s, running := frozenSite(t)
			s.sql(statement)
			if report := s.verify(running); report.OK || !strings.Contains(report.Reason, want) {
				t.Errorf("got %+v", report)
			}
			if fresh, err := s.tryOpen(allowAll); err == nil {
				s.expect(fresh, pay("1"), intent.Block)
			}
			s.expect(running, pay("1"), intent.Block)
		})
	}
}

func TestARunningProcessNoticesARollback(t *testing.T) {
	s, running := frozenSite(t)
	s.sql(`DELETE FROM records WHERE seq = 4; DELETE FROM control; DELETE FROM head; INSERT INTO head SELECT * FROM old_head`)
	s.expect(running, pay("1"), intent.Block, "rolled back")
	fork := s.open(allowAll)
	s.expect(fork, pay("1"), intent.Allow)
	s.expect(fork, pay("1"), intent.Allow)
	s.expect(running, pay("1"), intent.Block, "does not continue")
	if report := s.verify(running); report.OK {
		t.Error("the fork verified")
	}
}

func TestAFailedCommitRefusesAndChargesNothing(t *testing.T) {
	s := newSite(t)
	e := s.open(`{defaultAction: allow, budgets: {b: {limit: 1, per: day}}}`)
	s.sql(`ALTER TABLE calls RENAME TO away`)
	if d := s.expect(e, pay("1"), intent.Block, "unavailable"); d.Record != 0 {
		t.Errorf("it claims record %d", d.Record)
	}
	s.sql(`ALTER TABLE away RENAME TO calls`)
	s.expect(e, pay("1"), intent.Allow)
	if report := s.verify(e); !report.OK || report.Records != 2 {
		t.Errorf("got %+v", report)
	}
}

func TestADeletedStoreRefuses(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	for _, file := range []string{"bridle.db", "bridle.db-wal"} {
		s := newSite(t)
		e := s.open(allowAll)
		testkit.Must(t, os.Remove(filepath.Join(s.config.Data, file)))
		s.expect(e, pay("1"), intent.Block, "deleted or replaced")
		s.expect(e, pay("1"), intent.Block)
	}
}

func TestANewerStoreIsRefused(t *testing.T) {
	s, _ := frozenSite(t)
	if s.config.Database == "" {
		s.sql(`PRAGMA user_version = 999`)
	} else {
		s.sql(`UPDATE bridle_format SET version = 999`)
	}
	if _, err := s.tryOpen(allowAll); err == nil || !strings.Contains(err.Error(), "upgrade Bridle") {
		t.Errorf("got %v", err)
	}
}

// holds looks for text in SQLite's files, or in PostgreSQL's rows.
func (s *site) holds(text string) (found bool) {
	if s.config.Database != "" {
		db := s.connect()
		defer func() { testkit.Must(s, db.Close()) }()
		testkit.Must(s, db.QueryRowContext(s.Context(), `SELECT strpos(schema_to_xml(current_schema(), true, false, '')::text, $1) > 0`, text).Scan(&found))
		return found
	}
	paths, _ := filepath.Glob(filepath.Join(s.config.Data, "*"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		testkit.Must(s, err)
		found = found || bytes.Contains(content, []byte(text))
	}
	return found
}

func TestSecretsAreNeverStoredAndPruningErases(t *testing.T) {
	s := newSite(t)
	e := s.open(`{defaultAction: allow, waive: [{tool: t, field: payload, kind: secret}]}`)
	s.expect(e, intent.Intent{Tool: "t", ID: testkit.Token(), Payload: "the older one " + testkit.Token()}, intent.Allow)
	s.pass(time.Hour)
	s.expect(e, intent.Intent{Tool: "t", Payload: "newer"}, intent.Allow)
	testkit.Must(t, e.Freeze(t.Context(), "a", "leaked "+testkit.Token()))
	if s.holds(testkit.Token()) || !s.holds("the older one [SECRET:") {
		t.Error("the secret is stored, or the call is not")
	}
	erased, err := e.Prune(t.Context(), s.config.Now())
	if erased != 1 || err != nil || s.holds("the older one") || !s.holds("newer") || !s.verify(e).OK {
		t.Errorf("erased %d, %v, %+v", erased, err, s.verify(e))
	}
}
