package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/state/store"
)

// A session remembers an event for this long, and this many events of each source.
const (
	sightingLife = 24 * time.Hour
	maxSightings = 1000
)

// agent returns whose a call or an event is. A key settles that, whatever is named.
func (e *Engine) agent(named string) string {
	if e.caller != nil {
		return e.caller.Name
	}
	if p := e.config.Policy; p != nil {
		return cmp.Or(named, e.config.Agent, p.DefaultAgent())
	}
	return cmp.Or(named, e.config.Agent, "default")
}

// sessionID is not keyed, since a tainted session must stay so when the key changes.
func (e *Engine) sessionID(agent, session string) string {
	sum := sha256.Sum256([]byte(e.log.Keys().Name() + "\x00" + agent + "\x00" + session))
	return hex.EncodeToString(sum[:16])
}

// Traces reports whether a policy may look at events.
func (e *Engine) Traces() bool {
	return e.config.Governed || slices.ContainsFunc(e.policies.Load().Guards, func(it *policyset.Item) bool { return it.Guard.Provenance != provenance.Off })
}

// Observe takes note of an event made in Go. A result that is bad input still counts
// against its session.
func (e *Engine) Observe(ctx context.Context, in intent.Event) (intent.Observation, error) {
	event, err := newEvent(in, e.Limits())
	if err == nil {
		return e.SubmitEvent(ctx, event).Wait()
	}
	err = refusal.BadInput(err)
	if in.Kind != intent.Prompt {
		if _, failed := e.SubmitEvent(ctx, &call.Event{Kind: intent.Result, Agent: in.Agent, Session: in.Session, Unread: true}).Wait(); failed != nil {
			err = failed
		}
	}
	return intent.Observation{}, err
}

func newEvent(in intent.Event, limits intent.Limits) (*call.Event, error) {
	if len(in.Text)+len(in.Args)+len(in.ID)+len(in.Session) > limits.Bytes {
		return nil, fmt.Errorf("the event is %w", textio.TooLongError(limits.Bytes))
	}
	keys, items := []string{"event", "id", "agent", "session", "tool", "text"}, []jsonv.Value{}
	// A tool may return any bytes, and what is not text names no target.
	for _, text := range []string{string(in.Kind), in.ID, in.Agent, in.Session, in.Tool, in.Text} {
		items = append(items, jsonv.NewString(strings.ToValidUTF8(text, "?")))
	}
	if len(in.Args) > 0 {
		args, err := call.ParseJSON(in.Args, limits.Depth-1)
		if err != nil {
			return nil, fmt.Errorf("args: %w", err)
		}
		keys, items = append(keys, "args"), append(items, args)
	}
	return call.DecodeEvent(jsonv.NewObject(keys, items))
}

// SubmitEvent queues an event, in order with the calls that the same goroutine submits.
func (e *Engine) SubmitEvent(ctx context.Context, event *call.Event) *Ticket[intent.Observation] {
	seen := event.Observation()
	t := &Ticket[intent.Observation]{answer: seen, failed: func(error) intent.Observation { return seen }, job: finished}
	if !e.Traces() {
		return t
	}
	agent := e.agent(event.Agent)
	id, alarm := e.sessionID(agent, event.Session), alarmOf(event, seen.Findings)
	trusts := func(set *policyset.Set) bool {
		return event.Kind == intent.Prompt || set.For(agent).Guard.Trusts(event.Tool)
	}
	trusted := trusts(e.policies.Load())
	facts := provenance.Learn(event, trusted, e.log.Keys().Hasher(id))
	// A caller who stops waiting may still show the result to the model.
	t.job = e.enqueue(context.WithoutCancel(ctx), func(b *batch) error {
		if set, err := e.inEffect(b.Store, b.Control()); err != nil {
			return err
		} else if trusts(set) != trusted {
			trusted, facts = !trusted, provenance.Learn(event, !trusted, e.log.Keys().Hasher(id))
		}
		if err := updateSession(b, id, event.Kind, trusted, alarm); err != nil {
			return err
		}
		return addSightings(b, id, event.Tool, facts)
	})
	return t
}

func alarmOf(event *call.Event, findings []intent.Finding) string {
	at := slices.IndexFunc(findings, func(f intent.Finding) bool { return f.Category == detect.Injection })
	switch {
	case event.Unread:
		return "a result in this session could not be read"
	case event.Kind == intent.Result && at >= 0:
		return fmt.Sprintf("a result of %s in this session held an injection (%s)", cmp.Or(event.Tool, "a tool"), findings[at].Kind)
	}
	return ""
}

func updateSession(b *batch, id string, kind intent.EventKind, trusted bool, alarm string) error {
	s, err := b.Store.Session(id)
	switch {
	case err != nil:
		return err
	case alarm != "", s == nil && !trusted:
		return b.Store.SetSession(store.Session{ID: id, Alarm: alarm})
	case s != nil && kind == intent.Prompt && !s.Prompted:
		return b.Store.SetSession(store.Session{ID: id, Alarm: s.Alarm, Prompted: true})
	}
	return nil
}

func addSightings(b *batch, id, tool string, facts provenance.Facts) error {
	for source, digests := range facts {
		if len(digests) == 0 {
			continue
		}
		s := store.Sighting{Source: int(source), Time: b.Now.UnixMicro(), Tool: tool}
		s.Digests, _ = binary.Append(nil, binary.BigEndian, digests) // It fails on types of no fixed size.
		if err := b.Store.AddSighting(id, s, maxSightings, 8*provenance.Bound); err != nil {
			return err
		}
	}
	return b.Store.ForgetSightings(b.Now.Add(-sightingLife).UnixMicro())
}

// distrust says why the call may be acting on an outsider's word, if it may.
func (e *Engine) distrust(b *batch, j *judged) ([]string, error) {
	id, mode := e.sessionID(j.call.Agent, j.call.Session), j.guard.Guard.Provenance
	s, err := b.Store.Session(id)
	if s == nil {
		return nil, err
	}
	var reasons []string
	if len(j.targets) > 0 {
		seen, err := sightings(b, id)
		if err != nil {
			return nil, err
		}
		reasons = provenance.Unsourced(j.targets, mode, seen, e.log.Keys().Hasher(id))
	}
	if s.Alarm != "" && (mode == provenance.Strict || !s.Prompted) {
		reasons = append(reasons, s.Alarm)
	}
	return reasons, nil
}

// sources says where a held call's targets came from, for whoever answers it.
func (e *Engine) sources(b *batch, j *judged) ([]intent.Source, error) {
	if len(j.targets) == 0 {
		return nil, nil
	}
	id := e.sessionID(j.call.Agent, j.call.Session)
	seen, err := sightings(b, id)
	return provenance.Sources(j.targets, seen, e.log.Keys().Hasher(id)), err
}

func sightings(b *batch, session string) ([]provenance.Sighting, error) {
	rows, err := b.Store.Sightings(session, b.Now.Add(-sightingLife).UnixMicro())
	seen := make([]provenance.Sighting, len(rows))
	for i, row := range rows {
		seen[i] = provenance.Sighting{Source: provenance.Source(row.Source), Tool: row.Tool, Digests: make([]uint64, len(row.Digests)/8)}
		_, _ = binary.Decode(row.Digests, binary.BigEndian, seen[i].Digests) // The length fits.
	}
	return seen, err
}
