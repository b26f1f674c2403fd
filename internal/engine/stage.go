package engine

import (
	"context"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/call"
	"github.com/bridle/bridle/internal/guard"
	"github.com/bridle/bridle/internal/policyset"
	"github.com/bridle/bridle/internal/replay"
)

// A Stage is a replay.Stage: an engine that takes the steps of a decision which policies bear
// on, and sees no freeze, pin or signature.
type Stage struct {
	ctx    context.Context
	engine *Engine
	// observed says that there has been an event, without which every session is clean.
	observed bool
}

// OpenStage puts policies in effect on a new stage. agent, which may be empty, is as in Config.
func OpenStage(ctx context.Context, items []*policyset.Item, agent string, limits intent.Limits) (*Stage, error) {
	e, err := Open(ctx, Config{Access: DryRun, Files: items, Agent: agent, Limits: limits})
	if err != nil {
		return nil, err
	}
	if guards := e.policies.Load().Guards; len(guards) == 1 {
		e.config.Policy = guards[0].Guard // It names the default agent.
	}
	return &Stage{ctx: ctx, engine: e}, nil
}

// Close drops what the stage has observed.
func (s *Stage) Close() error { return s.engine.Close() }

// Observe takes note of an event.
func (s *Stage) Observe(event *call.Event) error {
	s.observed = true
	_, err := s.engine.SubmitEvent(s.ctx, event).Wait()
	return err
}

// Hear judges a call, which it does not change.
func (s *Stage) Hear(c *call.Call, hits []call.Hit) replay.Hearing {
	own, e := *c, s.engine
	own.Agent = e.agent(c.Agent)
	j := e.judge(&prepared{call: &own, hits: hits}, e.policies.Load())
	h := replay.Hearing{Agent: own.Agent, Guard: j.guard.Guard, Sensitive: j.untrusted != nil, Targets: j.targets, Settle: j.rehearse}
	for i, p := range j.bound {
		h.Bindings, j.bound[i].mandates = append(h.Bindings, replay.Binding{Name: p.name, Item: p.item}), nil
	}
	h.Distrusted = func() (bool, error) {
		if !s.observed {
			return false, nil
		}
		var reasons []string
		err := e.write(s.ctx, func(b *batch) (err error) {
			reasons, err = e.distrust(b, j)
			return err
		})
		return err == nil && reasons != nil, err
	}
	return h
}

// rehearse is decide with the store's answers given.
func (j *judged) rehearse(distrusted bool, fits func([]guard.Charge) bool) guard.Verdict {
	r := &ruling{judged: j, Verdict: j.verdict}
	if distrusted {
		r.Verdict = *j.untrusted
		r.Distrust([]string{"its session gave cause"})
	}
	if r.Action != intent.Block && !fits(r.Charges) {
		r.Block(guard.CodeBudgetExceeded, "a budget has no room")
	}
	_ = checkBound(nil, r) // With no mandates it needs no store, and cannot fail.
	r.refuseHidden()
	return r.Verdict
}
