package engine

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/rules/recall"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// A taint is how a provenance.Session is stored.
type taint struct {
	Alarm    string `json:"alarm,omitzero"`
	Prompted bool   `json:"prompted,omitzero"`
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

func addSightings(b *access.Batch, id, tool string, learned provenance.Facts) error {
	for source, digests := range learned {
		if len(digests) == 0 {
			continue
		}
		s := store.Sighting{Source: int(source), Time: b.Now.UnixMicro(), Tool: tool}
		s.Digests, _ = binary.Append(nil, binary.BigEndian, digests) // It fails on types of no fixed size.
		if err := b.Store.AddSighting(id, s, provenance.MaxSightings, 8*provenance.Bound); err != nil {
			return err
		}
	}
	return b.Store.ForgetSightings(b.Now.Add(-provenance.Life).UnixMicro())
}

func (f *facts) Distrust(j *decide.Judged) ([]string, error) {
	s := f.session()
	f.taint = s.taint()
	if f.taint == nil {
		return nil, nil
	}
	seen, err := f.seen(s.id)
	return f.taint.Distrust(j.Targets, j.Guard.Guard.Provenance, seen, f.log.Keys().Hasher(s.id)), err
}

// sources says where a held call's targets came from, for whoever answers it.
func (f *facts) sources() ([]intent.Source, error) {
	if len(f.judged.Targets) == 0 {
		return nil, nil
	}
	id := f.session().id
	seen, err := f.seen(id)
	return provenance.Sources(f.judged.Targets, seen, f.log.Keys().Hasher(id)), err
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
	last  [provenance.Asked]store.Sighting
	bytes int
}

// seen returns none for a call with no target.
func (f *facts) seen(session string) (*provenance.Seen, error) {
	if len(f.judged.Targets) == 0 {
		return new(provenance.Seen), nil
	}
	cache := &f.sightings
	if cache.sessions == nil || cache.bytes > maxSeen {
		*cache = seenCache{sessions: map[string]*cachedSeen{}}
	}
	s := cmp.Or(cache.sessions[session], new(cachedSeen))
	cache.sessions[session] = s
	err := s.catchUp(f.batch.Store, session)
	s.Forget(f.batch.Now.Add(-provenance.Life))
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
		s.Add(provenance.Sighting{Source: provenance.Source(row.Source), Tool: row.Tool, Time: time.UnixMicro(row.Time), Digests: digests})
		row.Digests = nil
		s.last[row.Source-1] = row
	}
	return err
}
