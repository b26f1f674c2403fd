package engine

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/rules/recall"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// A taint is how a provenance.Session is stored.
type taint struct {
	Alarm      string `json:"alarm,omitzero"`
	AlarmEvent int64  `json:"alarmEvent,omitzero"`
	Prompted   bool   `json:"prompted,omitzero"`
	Told       uint64 `json:"told,omitzero"`
}

func (s session) taintKey() ledger.Key { return s.batch.Table.Key("taint", s.id) }

// taint returns nil for a session that has read nothing untrusted.
func (s session) taint() *provenance.Session {
	var t taint
	if text, _ := s.batch.Table.Get(s.taintKey()); json.Unmarshal(text, &t) != nil {
		return nil
	}
	return (*provenance.Session)(&t)
}

// keepTaint stores a new state, and renews that of a session in use once a day.
func (s session) keepTaint(before, after *provenance.Session) {
	if after == nil {
		return
	}
	life := s.batch.Now.Add(recall.SessionLife)
	if _, expires := s.batch.Table.Get(s.taintKey()); after != before || expires.Before(life) {
		text, _ := json.Marshal(taint(*after)) // It holds valid text.
		s.batch.Table.Put(s.taintKey(), text, life.Add(24*time.Hour), nil)
	}
}

func addSightings(b *access.Batch, id string, owner []byte, sightings ...provenance.Sighting) error {
	for _, s := range sightings {
		row := store.Sighting{Source: int(s.Source), Time: b.Now.UnixMicro(), Tool: s.Tool, Event: s.Event, Owner: owner}
		row.Digests, _ = binary.Append(nil, binary.BigEndian, s.Digests) // It fails on types of no fixed size.
		if err := b.Store.AddSighting(id, row, provenance.MaxSightings, 8*provenance.Bound); err != nil {
			return err
		}
	}
	return b.Store.ForgetSightings(b.Now.Add(-provenance.Life).UnixMicro())
}

// hear notes a prompt that has an id, and reports whether the session has had one with that id and text before.
func (s session) hear(event *call.Event) (before bool) {
	if event.Kind != intent.Prompt || event.ID == "" {
		return false
	}
	key := s.batch.Table.Key("prompt", s.id, event.ID, event.Text)
	_, expires := s.batch.Table.Get(key)
	if expires.IsZero() {
		s.batch.Table.Put(key, nil, s.batch.Now.Add(recall.SessionLife), nil)
	}
	return !expires.IsZero()
}

// trace stores what an event shows of a session's sources.
func (e Engine) trace(s session, l *provenance.Lesson, findings []intent.Finding) error {
	seen, err := e.seen(s, l.NeedsSeen())
	if err != nil {
		return err
	}
	before := s.taint()
	after, sightings := before.After(l, findings, seen, e.log.Keys().Hasher(s.id))
	s.keepTaint(before, after)
	return addSightings(s.batch, s.id, s.owner, sightings...)
}

func (f *facts) Distrust(j *decide.Judged) ([]string, error) {
	s := f.session()
	f.taint = s.taint()
	if f.taint == nil {
		return nil, nil
	}
	seen, err := f.seen(s, j.Traced.NeedsSeen())
	mode, hash := j.Guard.Guard.Provenance, f.log.Keys().Hasher(s.id)
	reasons := f.taint.Distrust(j.Traced, mode, seen, hash)
	if reasons != nil {
		f.judged.causes = f.taint.Causes(j.Traced, mode, seen, hash)
	}
	return reasons, err
}

// sources says where a held call's targets came from, for whoever answers it.
func (f *facts) sources() ([]intent.Source, error) {
	j, s := f.judged, f.session()
	seen, err := f.seen(s, j.Traced.Targets != nil)
	return provenance.Sources(j.Traced.Targets, j.Guard.Guard.Provenance, seen, f.log.Keys().Hasher(s.id)), err
}

// A voucher is what a yes from the host's user vouches for. It is sealed under the call's record until the outcome is reported.
type voucher struct {
	Session string   `json:"session"`
	Digests []uint64 `json:"digests"`
	Owner   []byte   `json:"owner,omitzero"`
}

func voucherKey(b *access.Batch, record int64) ledger.Key {
	return b.Table.Key("voucher", strconv.FormatInt(record, 10))
}

// vouch applies decide.Effects.Vouch, just before the call's record.
func (f *facts) vouch(released bool) error {
	b, s := f.batch, f.session()
	v := voucher{s.id, f.judged.Traced.Vouchers(f.log.Keys().Hasher(s.id)), s.owner}
	if released {
		return f.redeem(b, v)
	}
	text, _ := json.Marshal(v) // It holds valid text.
	b.Table.Put(voucherKey(b, b.Next()), text, b.Now.Add(provenance.Life), s.owner)
	return nil
}

func (e Engine) redeem(b *access.Batch, v voucher) error {
	return addSightings(b, v.Session, v.Owner, provenance.Approve(v.Digests, e.log.Keys().Hasher(v.Session)))
}

// endVoucher takes success alone for a yes, since a host may report a call that its user refused as failed.
func (e Engine) endVoucher(b *access.Batch, record int64, outcome intent.Outcome) error {
	var v voucher
	if text, _ := b.Table.Get(voucherKey(b, record)); json.Unmarshal(text, &v) == nil {
		b.Table.Put(voucherKey(b, record), nil, time.Time{}, nil)
	}
	if v.Digests == nil || outcome != intent.Succeeded {
		return nil
	}
	return e.redeem(b, v)
}

// maxSeen bounds the bytes of sightings that are kept in memory.
const maxSeen = 64 << 20

// A seenCache keeps sessions' sightings, so that a decision reads just those that are new.
type seenCache struct {
	sessions map[string]*cachedSeen
	bytes    int
}

type cachedSeen struct {
	provenance.Seen
	// last has the latest row of each source, without its digests.
	last  [provenance.LastSource]store.Sighting
	bytes int
}

// seen returns a session's sightings, or none unless they are needed.
func (e Engine) seen(of session, needed bool) (*provenance.Seen, error) {
	if !needed {
		return new(provenance.Seen), nil
	}
	cache := &e.sightings
	if cache.sessions == nil || cache.bytes > maxSeen {
		*cache = seenCache{sessions: map[string]*cachedSeen{}}
	}
	s := cmp.Or(cache.sessions[of.id], new(cachedSeen))
	cache.sessions[of.id] = s
	err := s.catchUp(of.batch.Store, of.id)
	s.Forget(of.batch.Now.Add(-provenance.Life))
	cache.bytes += s.Size() - s.bytes
	s.bytes = s.Size()
	return &s.Seen, err
}

// catchUp starts afresh if a row that it last saw is gone, as after a commit that failed.
func (s *cachedSeen) catchUp(tx *store.Tx, session string) error {
	from, expected := make([]int64, len(s.last)), 0
	for i, row := range s.last {
		from[i] = -1
		if row.Source != 0 {
			from[i], expected = row.N, expected+1
		}
	}
	rows, err := tx.Sightings(session, from)
	for _, row := range rows {
		if last := s.last[row.Source-1]; row.Digests == nil && row.Time == last.Time && row.Tool == last.Tool {
			expected--
		}
	}
	if expected > 0 && err == nil {
		*s = cachedSeen{bytes: s.bytes}
		return s.catchUp(tx, session)
	}
	for _, row := range rows {
		if row.Digests == nil {
			continue
		}
		digests := make([]uint64, len(row.Digests)/8)
		_, _ = binary.Decode(row.Digests, binary.BigEndian, digests) // The length fits.
		s.Add(provenance.Sighting{
			Source: provenance.Source(row.Source), Tool: row.Tool, Time: time.UnixMicro(row.Time), Event: row.Event, Digests: digests,
		})
		row.Digests = nil
		s.last[row.Source-1] = row
	}
	return err
}
