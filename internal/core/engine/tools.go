package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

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

// Offer takes note of the tools that a source lists, and says which of them to keep from the
// model, and which are held for having changed.
func (e Engine) Offer(ctx context.Context, offer call.Offer) (answer call.Offered, _ error) {
	agent := e.agent(offer.Agent)
	tools, listed := make([]offered, len(offer.Tools)), map[string]bool{}
	for i, text := range offer.Tools {
		tool, err := call.ParseJSON(text, e.config.Limits.Depth)
		name := tool.Get("name").Text
		if err == nil {
			err = call.CheckTool(name)
		}
		if err != nil {
			return answer, refusal.New(intent.CodeBadInput, "tools[%d]: %v", i, err)
		}
		// A second definition would count as the first one changing back.
		if listed[name] {
			return answer, refusal.New(intent.CodeBadInput, "tools[%d] has the name of an earlier tool; list each once", i)
		}
		listed[name], tools[i] = true, offered{tool, len(text), digestOf(tool), digestOf(sortSets(tool))}
	}
	if offer.Source == "" || call.CheckAgent(agent) != nil {
		return answer, refusal.New(intent.CodeBadInput, "source is required, and agent must be a name")
	}
	if len(tools) == 0 { // It stores nothing, and is how a proxy checks a key.
		return call.Offered{Agent: agent}, e.log.Write(ctx, identity.Act, func(*access.Batch) error { return nil })
	}
	return WithinQuota(ctx, e.log, &e.quotas, agent, func(b *access.Batch, _ *Account) (call.Offered, error) {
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
			} else if changeOf(b, pinName(agent, offer.Source, name)).seq != 0 {
				answer.Changed = append(answer.Changed, name)
			}
		}
		return answer, nil
	}).Wait()
}

// An offered tool has the digests of its definition as it is written, and with its sets sorted. They are made before the store is locked.
type offered struct {
	jsonv.Value
	size            int
	written, sorted string
}

// maxShown bounds a changed definition that people are asked about. Each call to its tool, however small, reads it under the store's lock.
const maxShown = 256 << 10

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

func pinAll(b *access.Batch, agent, source string, tools []offered) error {
	board, added := openPins(b, agent, source), 0
	for _, tool := range tools {
		if _, known := board.Pins[pinName(agent, source, tool.Get("name").Text)]; !known {
			added++
		}
	}
	if len(board.Pins)+added > maxPins {
		return refusal.New(intent.CodeTooLarge,
			"agent %s would have more than the limit of %d tools of one server; an admin can unpin those that it has", agent, maxPins)
	}
	fresh, about := 0, audit.Record{Agent: agent, Name: sourceName(source)}
	for _, tool := range tools {
		id, digest := pinName(agent, source, tool.Get("name").Text), tool.sorted
		p, known := board.find(id)
		if !known {
			p.Accepted = digest
			fresh++
		}
		p = p.restated(tool.written, digest)
		latest := digest
		if digest == p.Accepted {
			latest = ""
		}
		// A definition that has been pruned is stored again, for an approver to read.
		if latest != p.Latest || latest != "" && changeOf(b, id).seq < b.State().Seal.Pruned {
			if err := recordChange(b, about, id, tool, latest); err != nil {
				return err
			}
		}
		board.Pins[id] = pin{p.Accepted, latest}
	}
	if fresh+board.moved > 0 {
		about.Type, about.Reasons = audit.ToolsPinned, []string{fmt.Sprint(fresh, " new")}
		if board.moved > 0 {
			about.Reasons = append(about.Reasons, fmt.Sprint(board.moved, " taken over from the first release"))
		}
		if _, err := b.Append(about, nil); err != nil {
			return err
		}
	}
	return board.save()
}

// recordChange completes r. The definition lies beside it, where it can be erased. With no digest, the tool has changed back.
func recordChange(b *access.Batch, r audit.Record, id string, tool offered, digest string) error {
	shown := func(key string, v jsonv.Value) []byte {
		return jsonv.Value{}.With(key, v.Rewrite(func(_ []jsonv.Step, text string, _ bool) string { return call.Label(text) })).Canonical()
	}
	r.Type, r.Tool, r.Content = audit.ToolChanged, tool.Get("name").Text, string(shown("name", tool.Get("name")))
	var stored []byte
	if tool.size > maxShown {
		r.Omitted = tool.size
	} else {
		stored = shown("definition", tool.Value)
	}
	seq, err := b.Append(r, stored)
	if err != nil {
		return err
	}
	if digest == "" {
		return setChange(b, id, change{})
	}
	return setChange(b, id, change{seq, b.Last().String(), digest})
}

func (f *facts) Redefined(j *decide.Judged) (none jsonv.Value, _ error) {
	source := j.Host.Get("source").Text
	if source == "" {
		return none, nil
	}
	c := changeOf(f.batch, pinName(j.Agent, source, j.Tool))
	if c.seq == 0 {
		return none, nil
	}
	entry, err := ledger.Read(f.batch.Store, c.seq)
	switch {
	case err != nil && !errors.Is(err, ledger.ErrTampered):
		return none, err
	case entry == nil || entry.Leaf().String() != c.hash:
		return none, refusal.New(intent.CodeUnavailable, "record %d was changed outside Bridle; run `bridle audit verify`", c.seq)
	case entry.Omitted > 0:
		return none, refusal.New(intent.CodeToolChanged,
			"the description or schema of %s has changed, and is longer than the limit of %d bytes that a person is shown", j.Tool, maxShown)
	case entry.Call == "": // The first release kept the definition in the record.
		return jsonv.Own([]byte(entry.Content)), nil
	case entry.Stored == nil:
		return none, refusal.New(intent.CodeToolChanged,
			"the description or schema of %s has changed, and the new one was pruned; list the tools again, for a person to read", j.Tool)
	}
	return jsonv.Own(entry.Stored).Get("definition"), nil
}

// acceptTool makes the latest definition of a call's tool the accepted one.
func acceptTool(b *access.Batch, c *call.Call) error {
	source := c.Host.Get("source").Text
	board, id := openPins(b, c.Agent, source), pinName(c.Agent, source, c.Tool)
	p, _ := board.find(id)
	board.Pins[id] = pin{Accepted: cmp.Or(changeOf(b, id).digest, p.Latest)}
	return cmp.Or(setChange(b, id, change{}), board.save())
}
