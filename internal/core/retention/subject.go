package retention

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/mention"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// CheckSubject refuses all but one user or one session.
func CheckSubject(s call.Subject) error {
	if (s.User == "") == (s.Session == "") || !utf8.ValidString(s.User+s.Session) {
		return refusal.New(intent.CodeBadInput, "give either a user or a session, in UTF-8")
	}
	return nil
}

// AsStored conceals an id that looks like a secret, as a stored call has it. One that was copied from such a call stays as it is.
func AsStored(s call.Subject, log access.Log) call.Subject {
	if call.IsConcealed(s.User + s.Session) {
		return s
	}
	c := &call.Call{User: s.User, Session: s.Session}
	c = c.Conceal(c.Scan(), log.Keys().SecretMAC)
	return call.Subject{User: c.User, Session: c.Session}
}

// InJSON is a subject's id as it stands within a JSON string.
func InJSON(s call.Subject) []byte {
	quoted := jsonv.NewString(s.User + s.Session).Canonical()
	return quoted[1 : len(quoted)-1]
}

// SubjectOf returns the user and the session of what lies beside a record.
func SubjectOf(stored jsonv.Value) call.Subject {
	in := stored.Get("intent")
	return call.Subject{User: cmp.Or(in.Get("user").Text, stored.Get("user").Text), Session: in.Get("session").Text}
}

// A Tie is what a stored call has to do with a subject.
type Tie uint8

// The ties, from the weakest.
const (
	None Tie = iota
	// Mentioned is for one that holds the id, and is another user's or may hold it by chance.
	Mentioned
	// Own is for one that has the user or the session. A user's are also those with no user that hold the id, if it is distinct.
	Own
)

// TieOf returns what ties a subject to what lies beside a record.
func TieOf(s call.Subject, stored []byte) Tie {
	if !bytes.Contains(stored, InJSON(s)) {
		return None
	}
	v := jsonv.Own(stored)
	switch of := SubjectOf(v); {
	case s.User != "" && of.User == s.User || s.Session != "" && of.Session == s.Session:
		return Own
	case !mentions(v, stored, s.User+s.Session):
		return None
	case of.User == "" && mention.Distinct(s.User):
		return Own
	}
	return Mentioned
}

// mentions leaves out Bridle's own keys, and the agent and the tool, which the record has for good.
func mentions(v jsonv.Value, stored []byte, id string) (found bool) {
	if v.Kind != jsonv.Object { // It cannot be read as JSON.
		return mention.In(string(stored), id)
	}
	v.Rewrite(func(path []jsonv.Step, text string, isKey bool) string {
		ours := len(path) <= 2 && (isKey || slices.Contains([]string{"agent", "tool"}, path[len(path)-1].Key))
		found = found || !ours && mention.In(text, id)
		return text
	})
	return found
}

// Covered says which of some records have calls that a legal hold covers. A note, the end of a run and an
// approval that was signed ahead are covered with the call that they belong to.
func Covered(tx *store.Tx, holds []call.LegalHold, seqs []int64) (map[int64]bool, error) {
	covered, belongsTo := map[int64]bool{}, map[int64]int64{}
	if holds == nil || seqs == nil {
		return covered, nil
	}
	err := tx.EachCall(seqs, func(r store.Record) {
		covered[r.Seq] = Covers(holds, r.Call)
		if r.Type == string(audit.Approval) || r.Type == string(audit.Run) && r.About > 0 {
			belongsTo[r.Seq] = r.About
		}
	})
	for seq, about := range belongsTo {
		if about == 0 && err == nil { // It was signed ahead, and is recorded just before the release.
			var next []store.Record
			if next, err = tx.Records(store.Filter{From: seq, Type: string(audit.Decision)}, 1); next != nil {
				belongsTo[seq] = next[0].Seq
			}
		}
	}
	if err != nil {
		return nil, err
	}
	calls := map[int64]bool{}
	err = tx.EachCall(slices.Collect(maps.Values(belongsTo)), func(r store.Record) {
		calls[r.Seq] = Covers(holds, r.Call)
	})
	for seq, about := range belongsTo {
		covered[seq] = covered[seq] || calls[about]
	}
	return covered, err
}

// Covers reports whether a legal hold covers something that is stored, by what that itself says.
func Covers(holds []call.LegalHold, stored []byte) bool {
	return slices.ContainsFunc(holds, func(h call.LegalHold) bool {
		if h.All {
			return true
		}
		tie := TieOf(h.Subject, stored)
		return tie == Own || tie == Mentioned && mention.Distinct(h.User+h.Session)
	})
}

// Forbids refuses to prune or erase if a hold covers everyone, or a subject as a whole.
func Forbids(c ledger.Control, s call.Subject) error {
	for _, h := range Holds(c) {
		if h.All || h.Subject == s {
			return refusal.New(intent.CodeConflict, "the legal hold %s covers it; `bridle audit retention` shows the holds", h.Name)
		}
	}
	return nil
}
