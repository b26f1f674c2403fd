package engine

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/store"
)

// sessionID is not keyed, since a tainted session must stay so when the key changes.
func (e Engine) sessionID(agent, session string) string {
	sum := sha256.Sum256([]byte(e.log.Keys().Name() + "\x00" + agent + "\x00" + session))
	return hex.EncodeToString(sum[:16])
}

// Traces reports whether a policy may look at events.
func (e Engine) Traces() bool {
	traces := func(it *policyset.Item) bool { return it.Guard.Provenance != provenance.Off }
	return e.Governed() || slices.ContainsFunc(e.policies.Load().Guards, traces)
}

// SubmitEvent queues an event, in order with the calls that the same goroutine submits.
func (e Engine) SubmitEvent(ctx context.Context, event *call.Event) promise.Of[intent.Observation] {
	seen := event.Observation()
	if !e.Traces() {
		_, err := e.log.Rows(ctx, identity.Act)
		return promise.Kept(seen, err)
	}
	agent := e.agent(event.Agent)
	id := e.sessionID(agent, event.Session)
	trusted := e.policies.Load().For(agent).Guard.TrustsEvent(event)
	learned := provenance.Learn(event, trusted, e.log.Keys().Hasher(id))
	// A caller who stops waiting may still show the result to the model.
	return access.Submit(context.WithoutCancel(ctx), e.log, identity.Act, func(b *access.Batch) (intent.Observation, error) {
		set, err := e.inEffect(b.View())
		if err != nil {
			return seen, err
		}
		if set.For(agent).Guard.TrustsEvent(event) != trusted {
			trusted = !trusted
			learned = provenance.Learn(event, trusted, e.log.Keys().Hasher(id))
		}
		before, err := session(b, id)
		if after := before.After(event, trusted, seen.Findings); err == nil && after != before {
			err = b.Store.SetSession(store.Session{ID: id, Alarm: after.Alarm, Prompted: after.Prompted})
		}
		if err != nil {
			return seen, err
		}
		return seen, addSightings(b, id, event.Tool, learned)
	})
}

func session(b *access.Batch, id string) (*provenance.Session, error) {
	row, err := b.Store.Session(id)
	if row == nil {
		return nil, err
	}
	return &provenance.Session{Alarm: row.Alarm, Prompted: row.Prompted}, nil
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
	id := f.sessionID(j.Agent, j.Session)
	s, err := session(f.batch, id)
	if s == nil {
		return nil, err
	}
	seen, err := f.sightings(id)
	return s.Distrust(j.Targets, j.Guard.Guard.Provenance, seen, f.log.Keys().Hasher(id)), err
}

// sources says where a held call's targets came from, for whoever answers it.
func (f *facts) sources() ([]intent.Source, error) {
	id := f.sessionID(f.judged.Agent, f.judged.Session)
	seen, err := f.sightings(id)
	return provenance.Sources(f.judged.Targets, seen, f.log.Keys().Hasher(id)), err
}

// sightings returns none for a call with no target.
func (f *facts) sightings(session string) ([]provenance.Sighting, error) {
	if len(f.judged.Targets) == 0 {
		return nil, nil
	}
	rows, err := f.batch.Store.Sightings(session, f.batch.Now.Add(-provenance.Life).UnixMicro())
	seen := make([]provenance.Sighting, len(rows))
	for i, row := range rows {
		seen[i] = provenance.Sighting{Source: provenance.Source(row.Source), Tool: row.Tool, Digests: make([]uint64, len(row.Digests)/8)}
		_, _ = binary.Decode(row.Digests, binary.BigEndian, seen[i].Digests) // The length fits.
	}
	return seen, err
}
