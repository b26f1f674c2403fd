package server

import (
	"context"
	"errors"
	"log/slog"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/entrance/share"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/tasks/run"
)

var errNoSpec = refusal.New(intent.CodeNotFound,
	"this server has no tasks; put a spec in effect with `bridle policy propose`, or start it with --spec")

// runner returns the spec in which the caller may run a task: an approved one or, until there is any, the server's file.
func (s *Server) runner(x *exchange, task string) (approved *run.Runner, err error) {
	if s.Core.Governed() {
		approved, err = x.as.RunnerFor(x.Context(), task)
	} else {
		err = x.as.Authorize(x.Context(), identity.Act)
	}
	switch {
	case approved != nil || err != nil:
		return approved, err
	case s.Runner == nil:
		return nil, errNoSpec
	}
	return s.Runner, s.Runner.Admit(x.as.Who().Scope(), task)
}

func (s *Server) run(x *exchange, in wire.RunRequest) (intent.Run, error) {
	runner, err := s.runner(x, in.Task)
	if err != nil {
		return intent.Run{}, err
	}
	if len(in.Input) == 0 {
		return intent.Run{}, refusal.New(intent.CodeBadInput, "input is missing")
	}
	if _, err := runner.Spec.Provider.Start(); err != nil {
		return intent.Run{}, refusal.New(intent.CodeUnavailable, "on this server, %v", err)
	}
	x.allowTime(wire.MaxRun)
	return runner.Run(x.Context(), parking{run.For(in.User, x.as), x.share, s.Log}, in.Task, jsonv.Own(in.Input), nil)
}

// parking ends a run's turn at its last step before each call of the model.
type parking struct {
	run.Store
	share *share.Request
	log   *slog.Logger
}

func (p parking) CheckRun(ctx context.Context, begun call.RunEnd) error {
	defer p.share.Park()
	err := p.Store.CheckRun(ctx, begun)
	if err != nil && !refusal.Is(err) && ctx.Err() == nil {
		p.log.Error("a run could not go on", "error", errors.Unwrap(err))
	}
	return err
}

func (s *Server) validate(x *exchange, in wire.ValidateRequest) (intent.Validation, error) {
	runner, err := s.runner(x, in.Task)
	if err != nil {
		return intent.Validation{}, err
	}
	return runner.Validate(x.Context(), in.Task, jsonv.Own(in.Input), jsonv.Own(in.Output))
}
