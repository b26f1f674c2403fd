package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/rules/recall"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// A session belongs to an agent, a user and a name. It is the recall.Storage of its entries in the sealed table.
type session struct {
	batch *access.Batch
	id    string
	// owner marks its personal entries: digests of its user and of its name.
	owner []byte
}

// sessionID names a session's sightings too. With no user it is as format 1 had it.
func (e Engine) sessionID(agent, user, name string) string {
	text := e.log.Keys().Name() + "\x00" + agent + "\x00" + name
	if user != "" {
		text = strconv.Quote(user) + text
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (e Engine) session(b *access.Batch, agent, user, name string) session {
	return session{b, e.sessionID(agent, user, name), OwnerOf(b.Table, user, name).bytes()}
}

func (s session) Get(name string) ([]byte, bool) {
	value, expires := s.batch.Table.Get(s.batch.Table.Key("session", s.id, name))
	return value, !expires.IsZero()
}

func (s session) Put(name string, value []byte, life time.Duration, personal bool) {
	if !personal {
		s.owner = nil
	}
	s.batch.Table.Put(s.batch.Table.Key("session", s.id, name), value, s.batch.Now.Add(life), s.owner)
}

// A watch is an agent's entry in the sealed table for as long as its policy remembers sessions. It holds
// the size of the log when that began. A call under any other policy ends it, since that call goes uncounted.
func watchKey(b *access.Batch, agent string) ledger.Key { return b.Table.Key("watch", agent) }

func endWatch(b *access.Batch, agent string) {
	if began, _ := b.Table.Get(watchKey(b, agent)); began != nil {
		b.Table.Put(watchKey(b, agent), nil, time.Time{}, nil)
	}
}

// A past is what a policy remembers of a session.
type past struct {
	*recall.Session
	session session
	agent   string
	watch   int64
	// begins says that the watch has yet to be stored.
	begins bool
}

// past opens the session of a call or an event, whose labels find its earlier calls.
func (s session) past(policy *guard.Policy, agent string, labels store.Labels) (p *past, err error) {
	b := s.batch
	p = &past{session: s, agent: agent, watch: b.Next(), begins: true}
	if began, _ := b.Table.Get(watchKey(b, agent)); began != nil {
		p.watch, p.begins = int64(binary.BigEndian.Uint64(began)), false
	}
	p.Session = recall.Open(s, policy, b.Now, recall.Watch{ID: p.watch, Shift: b.Table.Shift(), Missed: func() (missed bool) {
		missed, err = b.Store.HadCalls(agent, labels, p.watch)
		return missed
	}})
	return p, err
}

func (p *past) save() {
	if b := p.session.batch; p.begins {
		b.Table.Put(watchKey(b, p.agent), binary.BigEndian.AppendUint64(nil, uint64(p.watch)), b.Now.AddDate(100, 0, 0), nil)
	}
	p.Save()
}

// A run is a call that `after` looks at, kept under its record until its outcome is reported.
type run struct {
	Session string `json:"session"`
	recall.Run
}

func runKey(b *access.Batch, record int64) ledger.Key {
	return b.Table.Key("run", strconv.FormatInt(record, 10))
}

// remember has the session count a call that may run, just before the call's record.
func (f *facts) remember(runs, asked bool) {
	b, j := f.batch, f.judged
	if !j.Guard.Guard.Remembers() {
		if runs {
			endWatch(b, j.Agent)
		}
		return
	}
	if runs {
		if r := f.past.Begin(j.Tool, asked); r.Globs != nil {
			text, _ := json.Marshal(run{f.past.session.id, r}) // It holds valid text.
			b.Table.Put(runKey(b, b.Next()), text, b.Now.Add(recall.SessionLife), nil)
		}
	}
	f.past.save()
}

// endRun tells the session of a call's outcome, if it counts that call.
func endRun(b *access.Batch, record int64, outcome intent.Outcome) {
	var r run
	if text, _ := b.Table.Get(runKey(b, record)); json.Unmarshal(text, &r) == nil {
		recall.End(session{batch: b, id: r.Session}, b.Now.Add(b.Table.Shift()), r.Run, outcome)
		b.Table.Put(runKey(b, record), nil, time.Time{}, nil)
	}
}

// Traces reports whether a policy may look at events or outcomes.
func (e Engine) Traces() bool {
	return e.Governed() || slices.ContainsFunc(e.policies.Load().Guards, func(it *policyset.Item) bool { return it.Guard.Traces() })
}

// A lesson is what one policy takes from an event.
type lesson struct {
	policy  *guard.Policy
	entries []guard.Entry
	// facts is nil if provenance need not be kept.
	facts *provenance.Lesson
}

// learn keeps provenance under every approved policy, since the next may turn it on.
func (e Engine) learn(policy *guard.Policy, event *call.Event, session string) lesson {
	l := lesson{policy: policy, entries: policy.Remember(event, e.log.Keys().SecretMAC)}
	if e.Governed() || policy.Provenance != provenance.Off {
		l.facts = provenance.Learn(event, policy.Reading(event), e.log.Keys().Hasher(session))
	}
	return l
}

// keep stores what a policy remembers of an event. A table that the policy lacks has missed it.
func (e Engine) keep(s session, agent string, event *call.Event, l lesson) error {
	if !l.policy.Remembers() {
		endWatch(s.batch, agent)
		// An event adds no record, so nothing else may show that the session has begun, or that the next watch is another.
		if _, known := s.Get("head"); event.Kind != intent.Prompt && (known || l.facts != nil) {
			recall.Miss(s)
		}
		return nil
	}
	labels := &call.Call{User: event.User, Session: event.Session}
	labels = labels.Conceal(l.policy.Detect(labels, labels.Scan(), nil), e.log.Keys().SecretMAC)
	p, err := s.past(l.policy, agent, store.NewLabels(labels.User, labels.Session))
	if err == nil {
		p.Learn(l.entries)
		p.save()
	}
	return err
}
