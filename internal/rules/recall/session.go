// Package recall keeps what policies remember of a session: the tables under `remember`, and the calls that
// `after` looks at. Whatever may have been lost is answered as unknown, so forgetting never grants.
package recall

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
)

const day = 24 * time.Hour

const (
	// EntryLife is how long an entry of a table is kept.
	EntryLife = 30 * day
	// SessionLife is how long after its last use a session is still known, and so does not look new.
	SessionLife = 90 * day
	// maxListed bounds the keys of a table that a condition can go through.
	maxListed = 1000
	// noWatch is the ID of none.
	noWatch = -1
)

// Storage holds the values of one session. It must never lose one before its time, but may blank it.
type Storage interface {
	// Get returns a value, which is empty if it has been blanked, and whether there is one.
	Get(name string) (value []byte, found bool)
	// Put keeps a value for a time. A personal one may be blanked when its user is erased.
	Put(name string, value []byte, life time.Duration, personal bool)
}

// A head says what is known of a session. It holds nothing from a call or a result.
type head struct {
	// Watch is the one under which the session was last used.
	Watch int64     `json:"watch"`
	Saved time.Time `json:"saved"`
	// Eras counts those that its tables have had.
	Eras int `json:"eras,omitzero"`
	// Tables is by signature, and Calls by glob. What is absent here is not known.
	Tables map[string]*table        `json:"tables,omitzero"`
	Calls  map[string]*cond.Earlier `json:"calls,omitzero"`
}

// A table begins a new era whenever a result may have been missed, since that may have replaced any entry.
type table struct {
	Era int `json:"era"`
	// Partial says that there may be other entries.
	Partial bool `json:"partial,omitzero"`
	// Size counts the era's keys, the earliest of which came at Began.
	Size  int       `json:"size,omitzero"`
	Began time.Time `json:"began,omitzero"`
}

// A Session is a cond.Past. It changes its Storage only in Save and Learn.
type Session struct {
	storage Storage
	policy  *guard.Policy
	now     time.Time // with shift added
	shift   time.Duration
	head    head
	stored  []byte
}

// A Watch is a span of time in which an agent's sessions have been followed without a break.
type Watch struct {
	ID int64
	// Shift, added to the time, gives one that never goes back, which is what the head keeps.
	Shift time.Duration
	// Missed reports whether the session had calls before the watch began. It is asked only of one that looks new.
	Missed func() bool
}

// Open returns a session as a policy sees it now.
func Open(storage Storage, policy *guard.Policy, now time.Time, watch Watch) *Session {
	s := &Session{storage: storage, policy: policy, now: now.Add(watch.Shift), shift: watch.Shift}
	var before head
	var known bool
	s.stored, known = storage.Get("head")
	_ = json.Unmarshal(s.stored, &before) // What is blank leaves all unknown.
	isNew := !known && !watch.Missed()
	if before.Watch != watch.ID {
		before.Tables = nil
		for _, calls := range before.Calls {
			calls.Partial = true
		}
	}
	s.head = head{Watch: watch.ID, Saved: before.Saved, Eras: before.Eras, Tables: map[string]*table{}, Calls: map[string]*cond.Earlier{}}
	for _, t := range policy.Tables {
		s.head.Tables[t.Signature] = cmp.Or(s.head.Tables[t.Signature], before.Tables[t.Signature])
		if s.head.Tables[t.Signature] == nil {
			s.beginEra(t, !isNew)
		}
	}
	for _, tools := range policy.Watched {
		s.head.Calls[string(tools)] = cmp.Or(before.Calls[string(tools)], &cond.Earlier{Partial: !isNew})
	}
	return s
}

// KeepKnown stops a session from looking new, even if nothing else shows that it has been used.
func KeepKnown(storage Storage) {
	if _, known := storage.Get("head"); !known {
		storage.Put("head", nil, SessionLife+day, false)
	}
}

// Miss tells a session of an event that no table was told of, as a break in its watch would.
func Miss(storage Storage) {
	s := &Session{storage: storage}
	s.stored, _ = storage.Get("head")
	if json.Unmarshal(s.stored, &s.head) != nil {
		KeepKnown(storage)
		return
	}
	s.head.Watch = noWatch
	s.Save()
}

func (s *Session) beginEra(t *guard.Table, partial bool) {
	s.head.Eras++
	s.head.Tables[t.Signature] = &table{Era: s.head.Eras, Partial: partial}
}

// Save stores what has changed. It renews a session that is in use once a day.
func (s *Session) Save() {
	if s.now.Sub(s.head.Saved) >= day {
		s.head.Saved = s.now
	}
	text, _ := json.Marshal(s.head, json.Deterministic(true)) // It holds nothing that could fail.
	if !bytes.Equal(text, s.stored) {
		s.storage.Put("head", text, SessionLife+day, false)
	}
}

func (t *table) entry(key string) string { return fmt.Sprintf("%d entry %s", t.Era, key) }
func (t *table) listing(n int) string    { return fmt.Sprintf("%d key %d", t.Era, n) }

// Recall implements cond.Past.
func (s *Session) Recall(q cond.Question) jsonv.Value {
	t := s.head.Tables[q.Signature]
	whole := t != nil && !t.Partial && (t.Size == 0 || s.now.Sub(t.Began) < EntryLife)
	switch {
	case q.About == cond.Now:
		return Clock(s.now.Add(-s.shift)).Recall(q)
	case q.About == cond.Calls && s.head.Calls[q.Name] != nil:
		text, _ := json.Marshal(s.head.Calls[q.Name]) // It holds numbers.
		return jsonv.Own(text)
	case q.About == cond.Entry && t != nil:
		text, found := s.storage.Get(t.entry(q.Key))
		if !found && whole {
			text = []byte("null")
		}
		return jsonv.Own(text)
	case q.About == cond.Keys && whole && t.Size <= maxListed:
		return s.keys(t)
	}
	return jsonv.Value{}
}

func (s *Session) keys(t *table) jsonv.Value {
	keys := make([]string, t.Size)
	for n := range keys {
		key, _ := s.storage.Get(t.listing(n))
		keys[n] = string(key)
		if keys[n] == "" || call.IsConcealed(keys[n]) {
			return jsonv.Value{}
		}
	}
	return jsonv.NewStrings(keys)
}

// Learn keeps what a result gave the policy's tables.
func (s *Session) Learn(entries []guard.Entry) {
	for _, e := range entries {
		if e.Table == nil {
			s.lose()
			continue
		}
		if e.Key == "" {
			s.beginEra(e.Table, true)
			continue
		}
		t := s.head.Tables[e.Table.Signature]
		if _, found := s.storage.Get(t.entry(e.Key)); !found && t.Size <= maxListed {
			s.storage.Put(t.listing(t.Size), []byte(e.Listed), EntryLife, true)
			t.Size, t.Began = t.Size+1, cmp.Or(t.Began, s.now)
		}
		s.storage.Put(t.entry(e.Key), e.Fields.Literal(), EntryLife, true)
	}
}

func (s *Session) lose() {
	for _, t := range s.policy.Tables {
		s.beginEra(t, true)
	}
	for _, calls := range s.head.Calls {
		calls.Partial = true
	}
}

// A Run is a call that `after` looks at, from its release to its outcome.
type Run struct {
	// Globs are those of the policy's that its tool matched.
	Globs []string `json:"globs"`
	// Asked says that it was put to the host's user, and not released.
	Asked bool `json:"asked,omitzero"`
}

// Begin counts a call that may run. The Run has no Globs if no rule looks at it.
func (s *Session) Begin(tool string, asked bool) Run {
	run := Run{Asked: asked}
	for _, tools := range s.policy.Watched {
		if tools.Match(strings.ToLower(tool)) {
			run.Globs = append(run.Globs, string(tools))
			*run.count(s.head.Calls[string(tools)])++
		}
	}
	return run
}

func (r Run) count(calls *cond.Earlier) *int {
	if r.Asked {
		return &calls.Asked
	}
	return &calls.Released
}

// End counts the outcome of a run, whatever policy is in effect by then.
func End(storage Storage, now time.Time, run Run, outcome intent.Outcome) {
	s := &Session{storage: storage, now: now}
	s.stored, _ = storage.Get("head")
	if outcome == intent.Unknown || json.Unmarshal(s.stored, &s.head) != nil {
		return
	}
	for _, tools := range run.Globs {
		calls := s.head.Calls[tools]
		if calls == nil || *run.count(calls) == 0 { // The count began after the call.
			continue
		}
		*run.count(calls)--
		if outcome == intent.Succeeded {
			calls.Succeeded++
		} else {
			calls.Failed++
		}
	}
	s.Save()
}
