package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// A tool's definition is text that the model obeys, so it is pinned when it is first seen. For an agent and a source,
// the sealed table has the pins, which expire, and a note for good that there were some, so that waiting them
// out earns no fresh start. For each tool that has since been offered with another definition, it has the record of that.
const (
	// pinLife is how long a source's pins outlast its latest listing.
	pinLife = 180 * 24 * time.Hour
	// maxPins bounds those of one source.
	maxPins = 5000
	// maxSource bounds a source's name in a record.
	maxSource = 500

	// The first release kept both in the control state. They leave it as their tools are listed or accepted.
	kindPins    = "pins"
	kindChanged = "changed"
)

// A pin is the digests of a tool's accepted definition, and of the latest if that differs. With none accepted, any is a change.
type pin struct {
	Accepted string `json:"accepted"`
	Latest   string `json:"latest,omitzero"`
}

func pinName(agent, source, tool string) string {
	return approval.Hash([]byte(agent + "\n" + tool + "\n" + source))[:32]
}

func sourceName(source string) string { return textio.Clip(call.Label(source), maxSource) }

func forGood(b *access.Batch) time.Time { return b.Now.AddDate(100, 0, 0) }

// A pinboard is the pins of one agent and source during a job.
type pinboard struct {
	// Pins are by pinName.
	Pins map[string]pin `json:"pins"`
	// Lapsed says that earlier pins have expired, so a tool that has none may have had one.
	Lapsed bool `json:"lapsed,omitzero"`

	batch         *access.Batch
	agent, source string
	stored        []byte
	expires       time.Time
	// old has all the agent's pins of the first release, once they are needed. moved counts those that have been taken from it.
	old   map[string]pin
	moved int
}

func openPins(b *access.Batch, agent, source string) *pinboard {
	p := &pinboard{Pins: map[string]pin{}, batch: b, agent: agent, source: source}
	p.stored, p.expires = b.Table.Get(b.Table.Key("pins", agent, source))
	if json.Unmarshal(p.stored, p) != nil {
		note, _ := b.Table.Get(b.Table.Key("pinned", agent, source))
		p.Lapsed = len(note) > 0
	}
	return p
}

// find reports false for a tool that may be pinned as it comes.
func (p *pinboard) find(id string) (pin, bool) {
	if found, ok := p.Pins[id]; ok {
		return found, true
	}
	if p.old == nil {
		p.old = map[string]pin{}
		_ = json.Unmarshal([]byte(p.batch.Control()[kindPins][p.agent]), &p.old) // An agent may have none.
	}
	if found, ok := p.old[id]; ok {
		delete(p.old, id)
		p.moved++
		return found, true
	}
	return pin{}, p.Lapsed || changeOf(p.batch, id).seq != 0
}

// save stores what has changed, and otherwise renews the pins once a day. If any were moved, the job must add a record.
func (p *pinboard) save() error {
	b := p.batch
	text, _ := json.Marshal(p, json.Deterministic(true)) // It holds valid text.
	if !bytes.Equal(text, p.stored) || p.expires.Before(b.Now.Add(pinLife)) {
		owner := pinOwner(b.Table, p.agent, p.source)
		b.Table.Put(b.Table.Key("pins", p.agent, p.source), text, b.Now.Add(pinLife+24*time.Hour), owner)
		b.Table.Put(b.Table.Key("pinned", p.agent, p.source), []byte{1}, forGood(b), owner)
	}
	if p.moved == 0 {
		return nil
	}
	left, _ := json.Marshal(p.old, json.Deterministic(true))
	if len(p.old) == 0 {
		left = nil
	}
	return b.Set(kindPins, p.agent, string(left))
}

// pinOwner begins as it does for all the agent's sources, and is just that beginning for none.
func pinOwner(t *ledger.Table, agent, source string) []byte {
	ofAgent, ofSource := t.Key("pins of", agent), t.Key("source", source)
	if source == "" {
		return ofAgent[:12]
	}
	return slices.Concat(ofAgent[:12], ofSource[:12])
}

// A change is the place and hash of the record of a tool's new definition, and that definition's digest.
type change struct {
	seq          int64
	hash, digest string
}

// changeOf returns the zero change for a tool that is as it was accepted.
func changeOf(b *access.Batch, id string) (c change) {
	text, _ := b.Table.Get(b.Table.Key("changed", id))
	if text := cmp.Or(string(text), b.Control()[kindChanged][id]); text != "" {
		_, _ = fmt.Sscan(text, &c.seq, &c.hash, &c.digest) // The first release kept no digest.
	}
	return c
}

// setChange keeps a change for good, since a model may go on using a list for any time. The job must add a record.
func setChange(b *access.Batch, id string, c change) error {
	var expires time.Time
	if c.seq != 0 {
		expires = forGood(b)
	}
	b.Table.Put(b.Table.Key("changed", id), fmt.Append(nil, c.seq, " ", c.hash, " ", c.digest), expires, nil)
	if b.Control()[kindChanged][id] == "" {
		return nil
	}
	return b.Set(kindChanged, id, "")
}

// Unpin forgets an agent's pins for a source, or with "" for all, so that the tools are pinned as they are next
// listed. A tool that is held for having changed stays held: accepting a known change takes a person's signature.
func (e Engine) Unpin(ctx context.Context, agent, source, reason string) error {
	if err := cmp.Or(call.CheckAgent(agent), approval.CheckKept(reason)); err != nil {
		return refusal.BadInput(err)
	}
	return e.log.Write(ctx, identity.Unpin, func(b *access.Batch) error {
		owner := pinOwner(b.Table, agent, source)
		found := b.Table.Blank(func(of []byte) bool { return bytes.HasPrefix(of, owner) })
		if source == "" && b.Control()[kindPins][agent] != "" {
			found++
			if err := b.Set(kindPins, agent, ""); err != nil {
				return err
			}
		}
		if found == 0 {
			return refusal.New(intent.CodeNotFound,
				"agent %s has no such pins; `bridle audit list --type tools_pinned --json` names the sources", agent)
		}
		_, err := b.Append(audit.Record{
			Type: audit.ToolsUnpinned, Agent: agent, Name: sourceName(source), Reasons: call.Notes(reason), By: b.Who.Name,
		}, nil)
		return err
	})
}
