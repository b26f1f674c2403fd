package faults

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

// An entry is a decision in the log, and the call that lies beside it.
type entry struct {
	Record audit.Record
	Call   struct{ Intent intent.Intent }
}

// A review holds the log against what callers were told, and against the policy.
type review struct {
	*load
	decisions []entry
	approvals map[int64]audit.Record
	// broken counts the breaches of each promise.
	broken map[string]int
}

func (r *review) breach(promise, format string, args ...any) {
	if r.broken[promise]++; r.broken[promise] == 1 {
		r.t.Errorf("%s: %s", promise, fmt.Sprintf(format, args...))
	}
}

// finish sees that service has resumed, ends the load, and checks every promise. The log only grows
// and callers forget nothing, so this covers each fault before it. It returns the decisions.
func (l *load) finish() []entry {
	l.t.Helper()
	l.progress()
	l.stop()
	r := &review{load: l, approvals: map[int64]audit.Record{}, broken: map[string]int{}}
	r.read()
	r.checkReceived()
	spent, reached, replays := r.checkApprovals(), r.checkBudgets(), r.checkKeys()
	if spent == 0 || reached == 0 || replays == 0 {
		l.t.Error("the log does not show an approval spent, a budget reached and a key replayed")
	}
	shipped, bought := r.checkOrder(), r.checkFacts()
	if shipped == 0 || bought == 0 {
		l.t.Error("no release rested on an earlier call, or none on a remembered fact")
	}
	var report audit.Report
	testkit.Must(l.t, json.Unmarshal(l.run("audit", "verify", "--json"), &report))
	if !report.OK || report.Records <= int64(len(r.decisions)+len(r.approvals)) {
		l.t.Errorf("audit verify: %+v", report)
	}
	l.t.Logf("%d decisions received, %d more recorded; %d approvals spent, %d budgets reached, %d replays blocked; "+
		"%d releases after a call, %d on a fact; breaches: %v",
		len(l.received), len(r.decisions)-len(l.received), spent, reached, replays, shipped, bought, r.broken)
	return r.decisions
}

func (r *review) read() {
	response := r.get("/audit/decisions")
	defer response.Body.Close()
	for lines := json.NewDecoder(response.Body); lines.More(); {
		var e entry
		testkit.Must(r.t, lines.Decode(&e))
		r.decisions = append(r.decisions, e)
	}
	for record, err := range r.pick().person.Records(r.t.Context(), audit.Query{Type: audit.Approval}) {
		testkit.Must(r.t, err)
		r.approvals[record.Seq] = record
	}
}

func (r *review) checkReceived() {
	for _, x := range r.received {
		in, d := x.call, x.decision
		at, found := slices.BinarySearchFunc(r.decisions, d.Record, func(e entry, seq int64) int { return int(e.Record.Seq - seq) })
		if !found {
			r.breach("a decision was lost", "%s got %s as record %d", in.ID, d.Action, d.Record)
			continue
		}
		record, stored := r.decisions[at].Record, r.decisions[at].Call.Intent
		got := []string{string(record.Action), record.Code, record.ApprovalID, record.Tool, stored.Tool, stored.ID, string(stored.Args), stored.IdempotencyKey}
		want := []string{string(d.Action), d.Code, d.ApprovalID, in.Tool, in.Tool, in.ID, string(in.Args), in.IdempotencyKey}
		got, want = append(got, stored.User, stored.Session), append(want, in.User, in.Session)
		if !slices.Equal(got, want) {
			r.breach("a decision was replaced", "record %d is %q, and its caller knows %q", d.Record, got, want)
		}
	}
	for _, answer := range r.signed {
		if r.approvals[answer.Record].By != answer.By {
			r.breach("an approval was lost", "%+v", answer)
		}
	}
}

// checkApprovals returns how many were spent.
func (r *review) checkApprovals() int {
	held, spent := map[string]string{}, map[string]int64{}
	for _, e := range r.decisions {
		record, args := e.Record, string(e.Call.Intent.Args)
		if record.Action == intent.Hold {
			held[record.ApprovalID] = args
		}
		if record.Tool != "pay" || record.Action != intent.Allow {
			continue
		}
		signs := func(seq int64) bool {
			return r.approvals[seq].ApprovalID == record.ApprovalID && r.approvals[seq].Signature != ""
		}
		if !slices.ContainsFunc(record.Approvals, signs) || held[record.ApprovalID] != args {
			r.breach("a release was not approved", "record %d", record.Seq)
		}
		if first, twice := spent[record.ApprovalID]; twice {
			r.breach("an approval was spent twice", "records %d and %d", first, record.Seq)
		}
		spent[record.ApprovalID] = record.Seq
	}
	return len(spent)
}

// checkBudgets works out each window from the records' times, and returns how many budgets were reached.
func (r *review) checkBudgets() int {
	charges, reached := map[string][]time.Time{}, map[string]bool{}
	for _, e := range r.decisions {
		record, balance, window := e.Record, e.Record.Tool, 24*time.Hour
		switch {
		case record.Tool == "tick":
			window = time.Second
		case record.Tool == "draw":
			balance += " by " + e.Call.Intent.User
		case !strings.HasPrefix(record.Tool, "spend."):
			continue
		}
		within := slices.DeleteFunc(charges[balance], func(at time.Time) bool { return record.Time.Sub(at) >= window })
		switch room := len(within) < budgetLimit; {
		case record.Action == intent.Allow && !room:
			r.breach("a budget was overspent", "record %d follows %d releases of %s", record.Seq, len(within), balance)
		case record.Action == intent.Allow:
			within = append(within, record.Time)
		case room:
			r.breach("a budget was charged for no release", "record %d follows %d releases of %s", record.Seq, len(within), balance)
		default:
			reached[balance] = true
		}
		charges[balance] = within
	}
	return len(reached)
}

// checkKeys returns how many replays were blocked.
func (r *review) checkKeys() (replays int) {
	releases := map[string]int64{}
	for _, e := range r.decisions {
		record, key := e.Record, e.Call.Intent.IdempotencyKey
		switch first, used := releases[key]; {
		case key == "":
		case record.Action == intent.Allow && used:
			r.breach("a key was spent twice", "records %d and %d", first, record.Seq)
		case record.Action == intent.Allow:
			releases[key] = record.Seq
		case !used || record.About != first:
			r.breach("a key was spent by no release", "record %d", record.Seq)
		default:
			replays++
		}
	}
	return replays
}
