package scenarios

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"testing"
	"time"

	"github.com/bridle/bridle"
	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

// An order is a step as a driver reads it. The top of testdata/scenarios.yaml describes it.
type order struct {
	Do, From, Server, APIKey, SSHKey string
	WaitMs, TimeoutMs                int
	Intent                           intent.Intent
	Within                           *intent.Intent
	Event                            intent.Event
	Decision                         intent.Decision
	Outcome                          intent.Outcome
	Execution                        intent.Execution
	Proposal                         intent.Proposal
	Verdict                          intent.Verdict
	Request                          intent.Approval
	Change                           intent.Change
	ID, Status, Agent, Action, Task  string
	Reason, Fails                    string
	Returns                          any
	Numbers                          bool
	Input, Output, Correction        json.RawMessage
}

// A failure is an error as the other clients name it.
type failure struct {
	Name      string          `json:"name"`
	Message   string          `json:"message"`
	Code      string          `json:"code,omitzero"`
	Decision  intent.Decision `json:"decision,omitzero"`
	Execution intent.Executed `json:"execution,omitzero"`
	Run       intent.Run      `json:"run,omitzero"`
	Result    any             `json:"result,omitzero"`
}

type result struct {
	Value any      `json:"value"`
	Error *failure `json:"error,omitzero"`
	Ran   []any    `json:"ran"`
}

// driveGo is the driver of the Go client.
func driveGo(t *testing.T, line []byte) []byte {
	var o order
	testkit.Must(t, json.Unmarshal(line, &o))
	if o.From != "" {
		t.Chdir(o.From)
	}
	ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(time.Duration(o.TimeoutMs)*time.Millisecond, time.Minute))
	defer cancel()
	r := result{Ran: []any{}}
	value, err := o.do(ctx, t, &r)
	if r.Value = value; err != nil {
		r.Value, r.Error = nil, describe(value, err)
	}
	text, err := json.Marshal(r)
	testkit.Must(t, err)
	return text
}

func (o order) do(ctx context.Context, t *testing.T, r *result) (any, error) {
	c, err := client.New(client.Config{Server: o.Server, APIKey: o.APIKey, Wait: time.Duration(o.WaitMs) * time.Millisecond})
	testkit.Must(t, err)
	signer := client.SSHKey(o.SSHKey, nil)
	var agent guarder = c
	if w := o.Within; w != nil { // A Harness reads these from its context, and a Client is given them.
		agent = o.open(ctx, t)
		ctx = bridle.WithContext(bridle.WithUser(bridle.WithSession(ctx, w.Session), w.User), w.Context)
		o.Execution.Session, o.Execution.User = cmp.Or(o.Execution.Session, w.Session), cmp.Or(o.Execution.User, w.User)
		o.Execution.Context = w.Context
	}
	switch o.Do {
	case "call":
		if o.Numbers {
			return call[json.Number](ctx, t, o, r)
		}
		return call[any](ctx, t, o, r)
	case "guard":
		return agent.Guard(ctx, o.Intent)
	case "check":
		return agent.Check(ctx, o.Intent)
	case "observe":
		return agent.Observe(ctx, o.Event)
	case "report":
		return nil, c.Report(ctx, o.Decision, o.Outcome)
	case "execute":
		return c.Execute(ctx, o.Execution)
	case "inEffect":
		return c.InEffect(ctx, o.Action)
	case "approvals":
		return collect(c.Approvals(ctx, intent.ApprovalStatus(o.Status)))
	case "approval":
		return c.Approval(ctx, o.ID)
	case "answer":
		if o.Correction != nil {
			return c.Correct(ctx, o.Request, o.Correction, o.Reason, signer)
		}
		return c.Answer(ctx, o.Request, o.Verdict, o.Reason, signer)
	case "propose":
		return c.Propose(ctx, o.Proposal)
	case "changes":
		return collect(c.Changes(ctx, intent.ChangeStatus(o.Status)))
	case "answerChange":
		return c.AnswerChange(ctx, o.Change, o.Verdict, o.Reason, signer)
	case "freeze":
		return nil, c.Freeze(ctx, o.Agent, o.Reason)
	case "unfreeze":
		return nil, c.Unfreeze(ctx, o.Agent, o.Reason)
	case "snapshot":
		return c.Snapshot(ctx)
	case "runTask":
		return c.RunTask(ctx, o.Task, o.Input)
	case "getRun":
		return c.Run(ctx, o.ID)
	case "validate":
		return c.Validate(ctx, o.Task, o.Input, o.Output)
	}
	panic("unknown step " + o.Do)
}

// A guarder is a Harness or a Client.
type guarder interface {
	Guard(context.Context, intent.Intent) (intent.Decision, error)
	Check(context.Context, intent.Intent) (intent.Decision, error)
	Observe(context.Context, intent.Event) (intent.Observation, error)
}

func (o order) open(ctx context.Context, t *testing.T) *bridle.Harness {
	h, err := bridle.Open(ctx, bridle.Config{Server: o.Server, APIKey: o.APIKey, Wait: time.Duration(o.WaitMs) * time.Millisecond})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, h.Close()) })
	return h
}

var errTool = errors.New("the tool failed")

func call[V any](ctx context.Context, t *testing.T, o order, r *result) (any, error) {
	var args map[string]V
	testkit.Must(t, exactly(o.Intent.Args, &args))
	return bridle.Wrap(o.open(ctx, t), o.Intent, func(_ context.Context, args map[string]V) (any, error) {
		if r.Ran = append(r.Ran, args); o.Fails != "" {
			return nil, errors.Join(errTool, errors.New(o.Fails))
		}
		return o.Returns, nil
	})(ctx, args)
}

func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// describe reads what Go returns beside an error as what the other clients raise.
func describe(value any, err error) *failure {
	f := &failure{Name: "HarnessError", Message: err.Error(), Code: intent.CodeUnavailable}
	if coded, ok := errors.AsType[*intent.Error](err); ok {
		f.Code = coded.Code
	}
	switch v := value.(type) {
	case intent.Decision:
		f.Decision = v
	case intent.Run:
		f.Run = v
	case intent.Executed:
		if f.Execution = v; v.Outcome == "" {
			f.Decision = v.Decision
		} else if v.Outcome == intent.Unknown {
			f.Code = intent.CodeOutcomeUnknown
		}
	}
	if refused, ok := errors.AsType[*bridle.RefusedError](err); ok {
		f.Decision = refused.Decision
	}
	switch {
	case errors.Is(err, bridle.ErrUnrecorded):
		f.Name, f.Code, f.Result = "HarnessUnrecorded", "unrecorded", value
	case errors.Is(err, bridle.ErrWithheld):
		f.Name, f.Code = "HarnessWithheld", "withheld"
	case errors.Is(err, errTool):
		f.Name, f.Code = "ToolFailure", ""
	case f.Decision.Action == intent.Hold:
		f.Name, f.Code = "HarnessHeld", f.Decision.Code
	case f.Decision.Action == intent.Block:
		f.Name, f.Code = "HarnessBlocked", f.Decision.Code
	}
	return f
}
