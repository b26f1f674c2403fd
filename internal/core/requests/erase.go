package requests

import (
	"cmp"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// Erase deletes the requests of some records, and their unspent approvals. A rejection is sealed apart, and stands.
func Erase(b *access.Batch, records []int64) error {
	ids, err := b.Store.EraseRequests(records)
	for _, id := range ids {
		err = cmp.Or(err, setGrants(b, id, nil))
	}
	return err
}

// StoredNote returns what lies beside the record of an answer with a note, as a call does beside a decision. It is nil for none.
// A note is nowhere else, so nothing that is made for an agent can hold it.
func StoredNote(note string) []byte {
	note = call.Label(strings.TrimSpace(strings.ToValidUTF8(note, "\ufffd")))
	if note == "" {
		return nil
	}
	return jsonv.Value{}.With("note", jsonv.NewString(note)).Canonical()
}

// HasNote reports whether what lies beside a record, if anything, is a note.
func HasNote(r audit.Record) bool { return r.Type == audit.Approval && r.Statement != "" }

// addNotes gives r's answers their notes, if the principal may read the log. r must not be saved afterwards.
func (r *Request) addNotes(v access.View) error {
	if !v.Who.May(identity.Read) {
		return nil
	}
	for i, a := range r.Answers {
		entry, err := ledger.Read(v.Store, a.Record)
		if err != nil {
			return err
		}
		if entry != nil && HasNote(entry.Record) && entry.About == r.Record {
			r.Answers[i].Note = jsonv.Own(entry.Stored).Get("note").Text
		}
	}
	return nil
}
