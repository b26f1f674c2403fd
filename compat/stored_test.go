package compat_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/proof/receipt"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/store"
	"github.com/bridle/bridle/internal/testkit"
)

const fixtures = "testdata/v[0-9]*"

func copyToSQLite(t *testing.T, dir string) core.Config {
	data := t.TempDir()
	testkit.Must(t, os.CopyFS(data, os.DirFS(dir)))
	return core.Config{Access: core.Write, Data: data}
}

func copyToPostgres(t *testing.T, dir string) core.Config {
	url := testkit.Postgres(t)
	db := must(sql.Open("pgx", url))
	must(db.ExecContext(t.Context(), string(read(t, dir, "postgres.sql"))))
	testkit.Must(t, db.Close())
	return core.Config{Access: core.Write, Database: url, KeyFile: filepath.Join(copyToSQLite(t, dir).Data, "bridle.key")}
}

func TestEarlierReleasesDataOpens(t *testing.T) {
	t.Parallel()
	for _, dir := range glob(t, fixtures) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Run("SQLite", func(t *testing.T) { checkStore(t, dir, copyToSQLite(t, dir)) })
			t.Run("PostgreSQL", func(t *testing.T) { checkStore(t, dir, copyToPostgres(t, dir)) })
			t.Run("export and receipts", func(t *testing.T) { checkEvidence(t, dir) })
		})
	}
}

func keyOf(t *testing.T, dir string) string {
	return strings.TrimSpace(string(read(t, dir, "public-key.txt")))
}

func checkEvidence(t *testing.T, dir string) {
	export := read(t, dir, "export.jsonl")
	report, err := audit.Verify(bytes.NewReader(export), audit.Trust{Key: keyOf(t, dir)})
	if err != nil || !report.OK || int(report.Records) != bytes.Count(export, []byte("\n"))-1 {
		t.Errorf("the export: %+v, %v", report, err)
	}
	for i, name := range []string{"receipt-ssh.json", "receipt-passkey.json"} {
		e, err := audit.VerifyReceipt(bytes.NewReader(read(t, dir, name)), keyOf(t, dir))
		signed := slices.ContainsFunc(e.Records, func(r audit.Record) bool {
			return r.Type == audit.Approval && r.By == "clerk" && strings.Contains(r.Signature, "SSH SIGNATURE") == (i == 0)
		})
		if err != nil || !signed || !bytes.Contains(e.Call, fmt.Append(nil, `"amount":`, i+1)) {
			t.Errorf("%s: %v, with the clerk's approval %t and the call %s", name, err, signed, e.Call)
		}
	}
}

func checkStore(t *testing.T, dir string, c core.Config) {
	s, old := newSite(t, c, noon), parse(t, read(t, dir, "contents.json"))
	verify := func() {
		t.Helper()
		trust := audit.Trust{Key: keyOf(t, dir), Since: []byte(old.Get("snapshot").Get("checkpoint").Text)}
		if report, err := s.e.Verify(t.Context(), trust, nil); err != nil || !report.OK {
			t.Fatalf("the store: %+v, %v", report, err)
		}
	}
	verify()
	var export bytes.Buffer
	if err := s.e.Export(t.Context(), &export); err != nil || !bytes.Equal(export.Bytes(), read(t, dir, "export.jsonl")) {
		t.Errorf("the export is not what it was: %v", err)
	}
	for _, lost := range losses("contents", old, parse(t, s.contents())) {
		t.Error(lost)
	}
	s.goOn(dir)
	verify()
	s.erase()
	verify()
}

// erase takes a session from before the store was opened, which stays tainted.
func (s *site) erase() {
	erased := must(s.e.Erase(s.Context(), call.Erasure{Subject: call.Subject{Session: "chat"}}))
	if erased.Calls == 0 {
		s.Error("nothing was erased")
	}
	for r := range s.e.Records(s.Context(), audit.Query{Session: "chat"}) {
		s.Errorf("record %d is still found by its session", r.Seq)
	}
	s.expect(mail("chat", "stranger@elsewhere.example"), "hold untrusted_source")
}

// goOn decides on the store as the story left it.
func (s *site) goOn(dir string) {
	ctx := s.Context()
	s.expect(calling("rogue-1", "read", `{}`), "block frozen")
	s.expect(once, "block replayed")
	s.expect(changed, "hold tool_changed")
	s.expect(calling("desk", "spend", `{"amount":29.76}`), "block budget_exceeded")
	s.expect(calling("desk", "spend", `{"amount":29.75}`), "allow")
	s.expect(mail("chat", "stranger@elsewhere.example"), "hold untrusted_source")
	s.expect(mail("chat", "friend@home.example"), "allow")
	if _, err := s.e.WithKey(ctx, apiKey("leaver"), identity.ReadOwn); err == nil {
		s.Error("a revoked key works")
	}

	if filepath.Base(dir) != "v1" {
		s.expect(atTill("ann", "mail", `{}`), "block rule_blocked")
		s.expect(atTill("bob", "mail", `{}`), "allow")
		s.expect(atTill("ann", "refund", `{"order":"o1","amount":21}`), "block no_rule_matched")
		s.expect(atTill("ann", "refund", `{"order":"o1","amount":20}`), "allow")
		s.expect(atTill("ann", "refund", `{"order":"o1","amount":1}`), "block budget_exceeded")
	}

	s.expect(payment(1), "hold rule_held")
	s.expect(payment(4), "block rejected")
	var pending []intent.Approval
	for request, err := range s.e.Approvals(ctx, intent.Pending, 0) {
		pending = append(pending, must(request, err))
	}
	s.answer(pending[0].ID, intent.Approve)
	s.approveInConsole(pending[1].ID)
	for _, amount := range []int{3, 5, 6} {
		text := must(s.e.Receipt(ctx, s.expect(payment(amount), "allow").Record))
		must(audit.VerifyReceipt(bytes.NewReader(text), keyOf(s.T, dir)))
		s.expect(payment(amount), "hold rule_held")
	}
	if s.answer(pending[2].ID, intent.Approve); string(must(s.e.Run(ctx, pending[2].Run)).Output) != `{"total":19}` {
		s.Error("the escalated run did not end with its answer")
	}

	s.expect(credit("spent", parse(s.T, read(s.T, dir, "mandate-spent.json"))), "hold no_rule_matched")
	unspent := credit("unspent", parse(s.T, read(s.T, dir, "mandate-unspent.json")))
	s.expect(unspent, "allow")
	s.expect(unspent, "hold no_rule_matched")

	s.expect(calling("desk", "print", `{}`), "block no_rule_matched")
	for change, err := range s.e.Changes(ctx, intent.ChangePending, 0) {
		s.countersign(s.as("checker"), must(s.e.Change(ctx, must(change, err).ID)))
	}
	s.expect(calling("desk", "print", `{}`), "allow")
}

func TestTheFixturesCoverTodaysFormat(t *testing.T) {
	glob(t, fmt.Sprint("testdata/v", store.Format()))
	seen := facts{}
	for _, dir := range glob(t, fixtures) {
		seen.add("a receipt of version %s", parse(t, read(t, dir, "receipt-ssh.json")).Get("v").Text)
		for line := range bytes.Lines(read(t, dir, "export.jsonl")) {
			record := parse(t, line)
			seen.add("a record of version %s", record.Get("v").Text)
			seen.add("a record of type %s", record.Get("type").Text)
		}
	}
	wanted := []string{fmt.Sprint("a receipt of version ", receipt.Version), fmt.Sprint("a record of version ", chain.Version)}
	for name := range strings.SplitSeq(wire.RecordTypes, ",") {
		wanted = append(wanted, "a record of type "+name)
	}
	for _, want := range wanted {
		if !seen[want] {
			t.Errorf("no fixture has %s; see that the story makes one, and write a new fixture", want)
		}
	}
}
