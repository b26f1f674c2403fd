package server

import (
	"net/http"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/state/identity"
)

var errNoSpec = refusal.New(intent.CodeNotFound, "this server has no tasks; start it with --spec")

func (s *Server) run(x *exchange, in wire.RunRequest) (intent.Run, error) {
	if s.Runner == nil {
		return intent.Run{}, errNoSpec
	}
	if len(in.Input) == 0 {
		return intent.Run{}, refusal.New(intent.CodeBadInput, "input is missing")
	}
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(wire.MaxRun))
	return s.Runner.Run(x.Context(), x.as, in.Task, jsonv.Own(in.Input), nil)
}

func getRun(x *exchange) (intent.Run, error) { return x.as.Run(x.Context(), x.PathValue("id")) }

func (s *Server) validate(x *exchange, in wire.ValidateRequest) (intent.Validation, error) {
	if s.Runner == nil {
		return intent.Validation{}, errNoSpec
	}
	if err := x.as.Authorize(x.Context(), identity.Act); err != nil {
		return intent.Validation{}, err
	}
	return s.Runner.Validate(x.Context(), in.Task, jsonv.Own(in.Input), jsonv.Own(in.Output))
}
