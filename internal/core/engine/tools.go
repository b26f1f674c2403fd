package engine

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// A tool's definition is text that the model obeys, so it is pinned when it is first seen. The
// control state holds an agent's pins, and for each tool that has since been offered with
// another definition, the record of that.
const (
	kindPins    = "pins"
	kindChanged = "changed"
	// maxPins bounds what one agent can add to the control state.
	maxPins = 5000
)

// A pin is the digests of a tool's accepted definition, and of the latest if that differs.
type pin struct {
	Accepted string `json:"accepted"`
	Latest   string `json:"latest,omitzero"`
}

// pinsOf returns an agent's pins, by pinName.
func pinsOf(c ledger.Control, agent string) map[string]pin {
	pins := map[string]pin{}
	_ = json.Unmarshal([]byte(c[kindPins][agent]), &pins) // An agent may have none.
	return pins
}

func savePins(b *access.Batch, agent string, pins map[string]pin) error {
	text, err := json.Marshal(pins, json.Deterministic(true))
	if err != nil {
		return err
	}
	return b.Set(kindPins, agent, string(text))
}

func pinName(agent, source, tool string) string {
	return approval.Hash([]byte(agent + "\n" + tool + "\n" + source))[:32]
}

// Offer takes note of the tools that a source lists, and says which of them to keep from the
// model, and which are held for having changed.
func (e Engine) Offer(ctx context.Context, offer call.Offer) (answer call.Offered, _ error) {
	agent := e.agent(offer.Agent)
	tools, listed := make([]jsonv.Value, len(offer.Tools)), map[string]bool{}
	for i, text := range offer.Tools {
		var err error
		if tools[i], err = call.ParseJSON(text, e.config.Limits.Depth); err == nil {
			err = call.CheckTool(tools[i].Get("name").Text)
		}
		if err != nil {
			return answer, refusal.New(intent.CodeBadInput, "tools[%d]: %v", i, err)
		}
		// A second definition would count as the first one changing back.
		name := tools[i].Get("name").Text
		if listed[name] {
			return answer, refusal.New(intent.CodeBadInput, "tools[%d] has the name of an earlier tool; list each once", i)
		}
		listed[name] = true
	}
	if offer.Source == "" || call.CheckAgent(agent) != nil {
		return answer, refusal.New(intent.CodeBadInput, "source is required, and agent must be a name")
	}
	return access.Write(ctx, e.log, identity.Act, func(b *access.Batch) (call.Offered, error) {
		set, err := e.inEffect(b.View())
		if err == nil {
			err = pinAll(b, agent, offer.Source, tools)
		}
		if err != nil {
			return answer, err
		}
		for _, tool := range tools {
			if name := tool.Get("name").Text; !set.MayRun(agent, name) {
				answer.Hidden = append(answer.Hidden, name)
			} else if b.Control()[kindChanged][pinName(agent, offer.Source, name)] != "" {
				answer.Changed = append(answer.Changed, name)
			}
		}
		return answer, nil
	})
}

func digestOf(tool jsonv.Value) string { return approval.Hash(tool.Canonical())[:32] }

// restated replaces the digest of a definition as it is written, which the first release kept, by that with its sets sorted.
func (p pin) restated(written, sorted string) pin {
	if p.Accepted == written {
		p.Accepted = sorted
	}
	if p.Latest == written {
		p.Latest = sorted
	}
	return p
}

func pinAll(b *access.Batch, agent, source string, tools []jsonv.Value) error {
	pins, fresh := pinsOf(b.Control(), agent), 0
	for _, tool := range tools {
		if _, known := pins[pinName(agent, source, tool.Get("name").Text)]; !known {
			fresh++
		}
	}
	if len(pins)+fresh > maxPins {
		return refusal.New(intent.CodeTooLarge,
			"agent %s would have more than the limit of %d tools; give each set of servers its own agent", agent, maxPins)
	}
	first, restated := b.Next(), 0
	for _, tool := range tools {
		name, digest := tool.Get("name").Text, digestOf(sortSets(tool))
		id := pinName(agent, source, name)
		p, known := pins[id]
		if !known {
			pins[id] = pin{Accepted: digest}
		}
		if now := p.restated(digestOf(tool), digest); now != p {
			p, pins[id] = now, now
			restated++
		}
		if !known || digest == p.Accepted && p.Latest == "" || digest != p.Accepted && digest == p.Latest {
			continue
		}
		shown := tool.Rewrite(func(_ []jsonv.Step, text string, _ bool) string { return call.Label(text) })
		seq, err := b.Append(audit.Record{
			Type: audit.ToolChanged, Agent: agent, Tool: name, Name: call.Label(source), Content: string(shown.Canonical()),
		}, nil)
		if err != nil {
			return err
		}
		changed := fmt.Sprint(seq, " ", b.Last())
		p.Latest = digest
		if digest == p.Accepted { // It has changed back.
			p.Latest, changed = "", ""
		}
		pins[id] = p
		if err := b.Set(kindChanged, id, changed); err != nil {
			return err
		}
	}
	if fresh+restated > 0 {
		pinned := audit.Record{Type: audit.ToolsPinned, Agent: agent, Name: call.Label(source), Reasons: []string{fmt.Sprint(fresh, " new")}}
		if restated > 0 {
			pinned.Reasons = append(pinned.Reasons, fmt.Sprint(restated, " unchanged, and now pinned in any order"))
		}
		if _, err := b.Append(pinned, nil); err != nil {
			return err
		}
	}
	if b.Next() == first {
		return nil
	}
	return savePins(b, agent, pins)
}

func pinOf(c *call.Call) string { return pinName(c.Agent, c.Host.Get("source").Text, c.Tool) }

func (f *facts) Redefined(j *decide.Judged) (none jsonv.Value, _ error) {
	if j.Host.Get("source").Text == "" {
		return none, nil
	}
	var seq int64
	var hash string
	if n, _ := fmt.Sscan(f.batch.Control()[kindChanged][pinOf(j.Call)], &seq, &hash); n == 0 {
		return none, nil
	}
	entry, err := ledger.Read(f.batch.Store, seq)
	if err != nil {
		return none, err
	}
	if entry == nil || entry.Leaf().String() != hash {
		return none, refusal.New(intent.CodeUnavailable, "record %d was changed outside Bridle; run `bridle audit verify`", seq)
	}
	return jsonv.Own([]byte(entry.Content)), nil
}

// acceptTool makes the latest definition of a call's tool the accepted one.
func acceptTool(b *access.Batch, c *call.Call) error {
	pins, id := pinsOf(b.Control(), c.Agent), pinOf(c)
	pins[id] = pin{Accepted: pins[id].Latest}
	if err := b.Set(kindChanged, id, ""); err != nil {
		return err
	}
	return savePins(b, c.Agent, pins)
}
