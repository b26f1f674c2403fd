package run

import (
	"math/big"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/tasks/model"
)

func (s *Session) charge(used model.Usage) {
	s.run.Usage.InputTokens += used.Input
	s.run.Usage.OutputTokens += used.Output
	if m := s.task.Model; m.InputPrice != nil {
		s.cost.Add(&s.cost, new(big.Rat).Mul(m.InputPrice, big.NewRat(used.Input, 1)))
		s.cost.Add(&s.cost, new(big.Rat).Mul(m.OutputPrice, big.NewRat(used.Output, 1)))
		s.run.CostUSD, _ = s.cost.Float64()
	}
	s.trace(intent.TraceEntry{Kind: "note", Hook: ModelAfter, Source: "harness.budget", Reason: "model usage"})
}

// checkBudget starts no call once a limit is reached, and after one ends the run if a limit is passed.
func (s *Session) checkBudget(hook string) *Stop {
	b := s.task.Budget
	over := func(used, limit *big.Rat) bool {
		return limit != nil && (used.Cmp(limit) > 0 || hook == ModelBefore && used.Cmp(limit) == 0)
	}
	var limit string
	switch {
	case over(big.NewRat(s.calls, 1), b.Calls):
		limit = "max_model_calls"
	case over(big.NewRat(s.run.Usage.InputTokens+s.run.Usage.OutputTokens, 1), b.Tokens):
		limit = "max_tokens"
	case over(&s.cost, b.USD):
		limit = "max_usd"
	case !s.deadline.IsZero() && !time.Now().Before(s.deadline):
		limit = "deadline"
	default:
		return nil
	}
	reason := "the run has used up its budget's " + limit
	s.trace(intent.TraceEntry{Kind: "hook", Hook: hook, Source: "harness.budget", Outcome: Block.String(), Reason: reason})
	return s.halt(intent.RunBlocked, intent.CodeBudgetExceeded, reason)
}
