package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// A Comparison is two versions of a policy, and what is in effect beside either.
type Comparison struct {
	// Old is nil for having none.
	Old, New *policyset.Item
	Others   []*policyset.Item
	// Alone has two action policies tried with no guard policy before them.
	Alone bool
	// Agent and Limits are as in Config, and WithArgs and Each as in replay.Config.
	Agent    string
	Limits   intent.Limits
	WithArgs bool
	Each     func(replay.Finding) error
}

// Replay is replay.Run with each version on a stage of its own.
func (c Comparison) Replay(ctx context.Context, source history.Source) (_ []intent.Flip, _ intent.Replay, err error) {
	config := replay.Config{Old: replay.Version{Policy: c.Old}, New: replay.Version{Policy: c.New}, WithArgs: c.WithArgs, Each: c.Each}
	if c.Alone {
		return replay.Run(config, source)
	}
	for _, v := range []*replay.Version{&config.Old, &config.New} {
		items := c.Others
		if v.Policy != nil {
			items = append(slices.Clip(items), v.Policy)
		}
		s, failed := openStage(ctx, items, c.Agent, c.Limits)
		if failed != nil {
			return nil, intent.Replay{}, failed
		}
		defer func() { err = errors.Join(err, s.engine.Close()) }()
		v.Stage = s
	}
	return replay.Run(config, source)
}

// A stage is a replay.Stage: an engine that takes the steps of a decision which policies bear
// on, and sees no freeze, pin or signature.
type stage struct {
	ctx    context.Context
	engine *Engine
	// observed says that there has been an event, without which every session is clean.
	observed bool
}

// openStage puts policies in effect on a new stage. agent, which may be empty, is as in Config.
func openStage(ctx context.Context, items []*policyset.Item, agent string, limits intent.Limits) (*stage, error) {
	e, err := Open(ctx, Config{Access: DryRun, Files: items, Agent: agent, Limits: limits})
	if err != nil {
		return nil, err
	}
	if guards := e.policies.Load().Guards; len(guards) == 1 {
		e.config.Policy = guards[0].Guard // It names the default agent.
	}
	return &stage{ctx: ctx, engine: e}, nil
}

// Observe takes note of an event.
func (s *stage) Observe(event *call.Event) error {
	s.observed = true
	_, err := s.engine.SubmitEvent(s.ctx, event).Wait()
	return err
}

// Hear judges a call, which it does not change.
func (s *stage) Hear(c *call.Call, hits []call.Hit) replay.Hearing {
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
func (j *judged) rehearse(distrusted bool, fits func([]guard.Charge) bool) guard.Ruling {
	r := &ruling{judged: j, Ruling: j.verdict}
	if distrusted {
		r.Ruling = *j.untrusted
		r.Distrust([]string{"its session gave cause"})
	}
	if r.Action != intent.Block && !fits(r.Charges) {
		r.Block(intent.CodeBudgetExceeded, "a budget has no room")
	}
	_ = checkBound(nil, r) // With no mandates it needs no store, and cannot fail.
	r.RefuseHidden(r.hits)
	return r.Ruling
}
