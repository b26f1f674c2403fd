package engine

import (
	"context"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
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

func savePins(b *batch, agent string, pins map[string]pin) error {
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
func (e *Engine) Offer(ctx context.Context, offer wire.Offer) (answer wire.Offered, _ error) {
	agent := e.agent(offer.Agent)
	tools, listed := make([]jsonv.Value, len(offer.Tools)), map[string]bool{}
	for i, text := range offer.Tools {
		var err error
		if tools[i], err = call.ParseJSON(text, e.Limits().Depth); err == nil {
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
	err := e.write(ctx, func(b *batch) error {
		set, err := e.inEffect(b.Store, b.Control())
		if err != nil {
			return err
		}
		if err := pinAll(b, agent, offer.Source, tools); err != nil {
			return err
		}
		for _, tool := range tools {
			if name := tool.Get("name").Text; !set.MayRun(agent, name) {
				answer.Hidden = append(answer.Hidden, name)
			} else if b.Control()[kindChanged][pinName(agent, offer.Source, name)] != "" {
				answer.Changed = append(answer.Changed, name)
			}
		}
		return nil
	})
	return answer, err
}

func pinAll(b *batch, agent, source string, tools []jsonv.Value) error {
	pins, fresh := pinsOf(b.Control(), agent), 0
	for _, tool := range tools {
		if _, known := pins[pinName(agent, source, tool.Get("name").Text)]; !known {
			fresh++
		}
	}
	if len(pins)+fresh > maxPins {
		return refusal.New(intent.CodeTooLarge, "agent %s would have more than the limit of %d tools; give each set of servers its own agent", agent, maxPins)
	}
	first := b.Next()
	for _, tool := range tools {
		name, digest := tool.Get("name").Text, approval.Hash(tool.Canonical())[:32]
		id := pinName(agent, source, name)
		p, known := pins[id]
		if !known {
			pins[id] = pin{Accepted: digest}
		}
		if !known || digest == p.Latest || digest == p.Accepted && p.Latest == "" {
			continue
		}
		shown := tool.Rewrite(func(_ []jsonv.Step, text string, _ bool) string { return call.Label(text) })
		seq, err := b.Append(audit.Record{Type: audit.ToolChanged, Agent: agent, Tool: name, Name: call.Label(source), Content: string(shown.Canonical())}, nil)
		if err != nil {
			return err
		}
		changed := fmt.Sprint(seq, " ", b.Last())
		if p.Latest = digest; digest == p.Accepted { // It has changed back.
			p.Latest, changed = "", ""
		}
		pins[id] = p
		if err := b.Set(kindChanged, id, changed); err != nil {
			return err
		}
	}
	if fresh > 0 {
		if _, err := b.Append(audit.Record{Type: audit.ToolsPinned, Agent: agent, Name: call.Label(source), Reasons: []string{strconv.Itoa(fresh) + " new"}}, nil); err != nil {
			return err
		}
	}
	if b.Next() == first {
		return nil
	}
	return savePins(b, agent, pins)
}

func (r *ruling) pinName() string {
	return pinName(r.call.Agent, r.call.Host.Get("source").Text, r.call.Tool)
}

// checkPin holds a call to a tool that has changed. The new definition becomes part of what the
// approver sees and signs, so approving the call accepts that definition and no later one.
func checkPin(b *batch, r *ruling) error {
	if r.call.Host.Get("source").Text == "" || r.Action == intent.Block || r.Observed {
		return nil
	}
	var seq int64
	var hash string
	if n, _ := fmt.Sscan(b.Control()[kindChanged][r.pinName()], &seq, &hash); n == 0 {
		return nil
	}
	entry, err := ledger.Read(b.Store, seq)
	if err != nil {
		return err
	}
	if entry == nil || entry.Leaf().String() != hash {
		r.BlockAlways(intent.CodeUnavailable, fmt.Sprintf("record %d was changed outside Bridle; run `bridle audit verify`", seq))
		return nil
	}
	definition := jsonv.Own([]byte(entry.Content))
	r.shown, r.accepts = r.shown.With("newDefinition", definition), true
	r.Await(intent.CodeToolChanged, intent.Requirement{Quorum: 1})
	r.Note("", "the description or schema of "+r.call.Tool+" has changed; approving this call accepts the new one")
	return nil
}

// acceptPin comes with the release of a call that checkPin held.
func acceptPin(b *batch, r *ruling) error {
	if !r.accepts {
		return nil
	}
	pins, id := pinsOf(b.Control(), r.call.Agent), r.pinName()
	pins[id] = pin{Accepted: pins[id].Latest}
	if err := b.Set(kindChanged, id, ""); err != nil {
		return err
	}
	return savePins(b, r.call.Agent, pins)
}
