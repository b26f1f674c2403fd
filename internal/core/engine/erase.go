package engine

import (
	"encoding/binary"
	"slices"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/mention"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/recall"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
)

// An Owner marks what a session has stored, so that it can be erased. It has keyed digests of the session's user and name.
type Owner struct{ User, Session [8]byte }

// OwnerOf returns that of a session.
func OwnerOf(t *ledger.Table, user, session string) Owner {
	ofUser, ofName := t.Key("user", user), t.Key("session name", session)
	return Owner{[8]byte(ofUser[:]), [8]byte(ofName[:])}
}

// ReadOwner reports false for a mark that is no session's.
func ReadOwner(mark []byte) (Owner, bool) {
	if len(mark) != 16 {
		return Owner{}, false
	}
	return Owner{[8]byte(mark), [8]byte(mark[8:])}, true
}

func (o Owner) bytes() []byte { return slices.Concat(o.User[:], o.Session[:]) }

// KeepKnown is for a session whose calls are being erased. They may be all that shows it not to be new, and
// a new one is known to have done nothing. So it is given a blank past, by which all is unknown.
func KeepKnown(b *access.Batch, log access.Log, agent, user, name string) {
	recall.KeepKnown(Engine{log: log}.session(b, agent, user, name))
}

// BeforeWatch reports whether an agent's policy remembers sessions, and began to after a record.
func BeforeWatch(b *access.Batch, agent string, record int64) bool {
	began, _ := b.Table.Get(watchKey(b, agent))
	return began != nil && record < int64(binary.BigEndian.Uint64(began))
}

// unnamed fits a decision's reasons for its record. They name arguments, and a model may have put the user's id in such a name.
func unnamed(reasons []string, c *call.Call) []string {
	reasons = slices.Clone(reasons)
	for i := range reasons {
		for _, label := range [][2]string{{c.Session, "[session]"}, {c.User, "[user]"}} {
			if id := label[0]; mention.Distinct(id) && mention.In(reasons[i], id) && inKey(c.Value(), id) {
				reasons[i] = mention.Replace(reasons[i], id, label[1])
			}
		}
	}
	return reasons
}

func inKey(v jsonv.Value, id string) (found bool) {
	v.Rewrite(func(path []jsonv.Step, text string, isKey bool) string {
		found = found || isKey && len(path) > 1 && mention.In(text, id)
		return text
	})
	return found
}
