package console

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/entrance/words"
)

// An entry is a record as the lists show it: in Activity, in a timeline, and in another record's story.
type entry struct {
	browse.Row
	// Call is the start of its call, or of the one that it is about. NoCall says why there is none to show.
	Call, NoCall string
	// User and Session are that call's, and Traced says that it has a timeline.
	User, Session string
	Traced        bool
	// Current marks the record that the page is about.
	Current bool
}

func entryOf(r browse.Row) entry {
	e := entry{Row: r}
	thread, traced := r.Thread()
	e.User, e.Session, e.Traced = thread.User, thread.Session, traced
	switch subject := cmp.Or(r.Of, &r); {
	case subject.Type != audit.Decision:
	case subject.Long:
		e.NoCall = "The call is too long to list."
	case subject.Stored != nil:
		e.Call = callInBrief(jsonv.Own(subject.Stored).Get("intent"))
	case !subject.Damaged:
		e.NoCall = "The call is not in the store."
	}
	return e
}

func entriesOf(rows []browse.Row) []entry {
	entries := make([]entry, len(rows))
	for i, r := range rows {
		entries[i] = entryOf(r)
	}
	return entries
}

// callInBrief says in a line what a call is about: its command, path or address, or else its arguments.
func callInBrief(call jsonv.Value) string {
	args, subject := call.Get("args"), words.Subject(call)
	if !strings.HasPrefix(subject, `{"`) {
		return subject
	}
	var pairs []string
	for i, key := range args.Keys()[:min(len(args.Keys()), 12)] {
		value := string(args.Items()[i].Literal())
		if namesAmount(key) {
			value = grouped(value)
		}
		pairs = append(pairs, gaps.Replace(key)+": "+textio.Clip(value, 60))
	}
	return textio.Clip(strings.Join(pairs, ", "), 200)
}

// A badge is a word in a colour.
type badge struct{ Word, Tone string }

// kind is the word for a record's action, verdict, outcome or type.
func kind(r audit.Record) string {
	return cmp.Or(string(r.Action), string(r.Verdict), string(r.Outcome), string(r.Status), string(r.Type))
}

// Badge tells a call that was allowed from one that people released, and from one that just observe mode let run.
func (e entry) Badge() badge {
	switch word := kind(e.Record); {
	case !e.Proven():
		return badge{"Not proven", "block"}
	case e.WouldHave != "" && e.WouldHave != intent.Allow:
		return badge{"Would " + string(e.WouldHave), "observed " + tone(string(e.WouldHave))}
	case e.Type == audit.Decision && len(e.Approvals) > 0 && e.Action != intent.Block:
		return badge{"Released", tone(word)}
	case e.Verdict == intent.Approve:
		return badge{"Approved", "allow"}
	case e.Verdict == intent.Reject:
		return badge{"Rejected", "block"}
	default:
		return badge{capital(strings.ReplaceAll(word, "_", " ")), tone(word)}
	}
}

// signedReason is the reason in a record's statement, if it has one.
func signedReason(r audit.Record) string { return jsonv.Own([]byte(r.Statement)).Get("reason").Text }

// summary is what is shown beside a record's kind, agent and tool.
func summary(r audit.Record) string {
	switch r.Type {
	case audit.Decision:
		why := words.Decision(intent.Decision{Reasons: r.Reasons, Requires: r.Requires})
		if r.WouldHave != "" && r.WouldHave != intent.Allow {
			return "let run in observe mode: " + why
		}
		return why
	case audit.Outcome:
		return fmt.Sprintf("the outcome of record %d", r.About)
	case audit.Approval:
		return strings.TrimSuffix("by "+cmp.Or(r.By, "a program, unsigned")+": "+signedReason(r), ": ")
	case audit.Run:
		return strings.TrimSuffix("a run with "+words.Count(r.Repairs, "repair")+": "+r.Code, ": ")
	}
	return words.Record(r)
}
