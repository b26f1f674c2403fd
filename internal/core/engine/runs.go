package engine

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

const (
	// A run's id is its record's seq after runPrefix, and its tool its task after taskPrefix.
	runPrefix, taskPrefix = "run_", "task:"
	escalationLife        = 24 * time.Hour
)

// A RunEnd is a run to record.
type RunEnd struct {
	intent.Run
	Agent string
	// These are for a person, if it is escalated. Acceptable says that Answer fits its schema.
	Input, Answer jsonv.Value
	Acceptable    bool
	Approver      string
}

func (e *Engine) frozenRun(c ledger.Control, agent string) *intent.Error {
	if !frozen(c, agent) {
		if agent = e.scope(); agent == "" || !frozen(c, agent) {
			return nil
		}
	}
	return &intent.Error{Code: intent.CodeAgentFrozen, Message: "agent " + agent + " is frozen"}
}

// CheckFrozen returns an *intent.Error if a run of this agent's, for the caller, may not go on.
// It spares a model call; EndRun checks again.
func (e *Engine) CheckFrozen(ctx context.Context, agent string) error {
	state, err := e.log.Current(ctx)
	if err != nil {
		return err
	}
	if stop := e.frozenRun(state.Control, agent); stop != nil {
		return stop
	}
	return nil
}

// sealed returns a value with its secrets sealed.
func (e *Engine) sealed(v jsonv.Value) jsonv.Value {
	c := &call.Call{Args: v}
	return c.Conceal(c.Scan(), e.secretMAC).Args
}

// EndRun records a run and gives it its id. One that is escalated joins the approval queue. An
// output is kept only for a caller with an API key, who may ask for it again.
func (e *Engine) EndRun(ctx context.Context, end RunEnd) (intent.Run, error) {
	run, kept := end.Run, end.Run
	if kept.Output = nil; e.caller != nil && run.Output != nil {
		output := jsonv.Own(run.Output)
		kept.Output = e.sealed(output).Literal()
	}
	held := []byte("null")
	if run.Status == intent.RunEscalated {
		held = e.escalation(end).Canonical()
	}
	err := e.write(ctx, func(b *batch) error {
		stop := e.frozenRun(b.Control(), end.Agent)
		if stop == nil && run.Status == intent.RunEscalated {
			if pending, err := b.Store.CountPending(end.Agent, b.Now.UnixMicro()); err != nil {
				return err
			} else if pending >= maxPending {
				stop = &intent.Error{Code: intent.CodeQueueFull, Message: fmt.Sprintf("the run needs a person, and %d requests are pending already", maxPending)}
			}
		}
		if stop != nil {
			run.Status, run.Error, run.Output, held = intent.RunBlocked, stop, nil, []byte("null")
			kept = run
		}
		record := audit.Record{Agent: end.Agent, By: e.by()}
		if run.ID = runPrefix + strconv.FormatInt(b.Next(), 10); run.Status == intent.RunEscalated {
			run.ApprovalID, record.Requires = newID("ap_"), []intent.Requirement{{Role: end.Approver, Quorum: 1}}
			if err := enqueueRequest(b, &request{fingerprint: run.ID, Approval: intent.Approval{
				ID: run.ApprovalID, Status: intent.Pending, Agent: end.Agent, Tool: taskPrefix + run.Task, Run: run.ID, Record: b.Next(), Created: b.Now,
				Expires: b.Now.Add(escalationLife), Reasons: []string{run.Error.Message}, Requires: record.Requires,
			}}); err != nil {
				return err
			}
		}
		kept.ID, kept.ApprovalID = run.ID, run.ApprovalID
		return appendRun(b, record, kept, held)
	})
	if err != nil {
		return intent.Run{}, err
	}
	return run, nil
}

// appendRun keeps in the record nothing that a model or an input wrote, not even a field's name.
func appendRun(b *batch, r audit.Record, run intent.Run, held []byte) error {
	text, err := json.Marshal(run)
	if err != nil {
		return err
	}
	r.Type, r.Tool, r.Status, r.ApprovalID, r.Repairs, r.Usage = audit.Run, taskPrefix+run.Task, run.Status, run.ApprovalID, run.Repairs, run.Usage
	if run.Error != nil {
		r.Code = run.Error.Code
	}
	_, err = b.Append(r, fmt.Appendf(nil, `{"intent":%s,"run":%s}`, held, text))
	return err
}

func runOf(entry *ledger.Entry) (intent.Run, error) {
	var stored struct {
		Run intent.Run `json:"run"`
	}
	if json.Unmarshal(entry.Stored, &stored) != nil {
		return intent.Run{}, refusal.New(intent.CodeNotFound, "the run has been pruned")
	}
	return stored.Run, nil
}

// Run returns a run as it now stands, which for an escalated one is as a person has answered it.
func (e *Engine) Run(ctx context.Context, id string) (run intent.Run, _ error) {
	seq, _ := strconv.ParseInt(strings.TrimPrefix(id, runPrefix), 10, 62)
	err := e.view(ctx, func(tx *store.Tx, state *ledger.State, now time.Time) error {
		entry, err := ledger.Read(tx, seq)
		if err != nil {
			return err
		}
		if entry == nil || entry.Type != audit.Run || entry.About != 0 || !strings.HasPrefix(id, runPrefix) || !e.sees(entry.Agent) && !e.sees(entry.By) {
			return refusal.New(intent.CodeNotFound, "there is no such run in this store; `bridle audit list --type run` shows them")
		}
		answers, err := tx.Records(store.Filter{Type: string(audit.Run), About: seq}, 1)
		if len(answers) > 0 {
			entry, err = ledger.Read(tx, answers[0].Seq)
		}
		if err != nil {
			return err
		}
		// An output is acted on, so the record must be the log's own and about this run.
		if _, err := state.Prove(tx, entry.Record); err != nil {
			return err
		}
		if run, err = runOf(entry); err != nil || run.ID != id {
			return refusal.New(intent.CodeNotFound, "the run has been pruned")
		}
		if run.Status != intent.RunEscalated {
			return nil
		}
		row, err := tx.Request(run.ApprovalID)
		if err == nil && (row == nil || row.Expires <= now.UnixMicro()) {
			run.Status, run.Error = intent.RunBlocked, &intent.Error{Code: intent.CodeExpired, Message: "nobody answered the run in time"}
		}
		return err
	})
	if err != nil {
		return intent.Run{}, err
	}
	return run, nil
}
