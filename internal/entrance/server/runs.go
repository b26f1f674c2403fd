package server

import (
	"net/http"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
)

var errNoSpec = refusal.New(intent.CodeNotFound, "this server has no tasks; start it with --spec")

// value reads a part of a body that has been parsed once already. An absent one is the zero Value.
func (x *exchange) value(raw []byte) jsonv.Value {
	v, _ := jsonv.Parse(raw, x.engine.Limits().Depth)
	return v
}

func (s *Server) run(x *exchange, in wire.RunRequest) (intent.Run, error) {
	if s.Runner == nil {
		return intent.Run{}, errNoSpec
	}
	if len(in.Input) == 0 {
		return intent.Run{}, refusal.New(intent.CodeBadInput, "input is missing")
	}
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(wire.MaxRun))
	return s.Runner.Run(x.Context(), x.engine, in.Task, x.value(in.Input), nil)
}

func getRun(x *exchange) (intent.Run, error) { return x.engine.Run(x.Context(), x.PathValue("id")) }

func (s *Server) validate(x *exchange, in wire.ValidateRequest) (intent.Validation, error) {
	if s.Runner == nil {
		return intent.Validation{}, errNoSpec
	}
	return s.Runner.Validate(x.Context(), in.Task, x.value(in.Input), x.value(in.Output))
}
