package core_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/spec"
	"github.com/bridle/bridle/internal/testkit"
)

// In the example, the script misreads a receipt that it does not know, and the run is escalated.
const (
	misread   = `{"merchant":"Station Hotel","netCents":9000,"taxCents":1800,"totalCents":10800}`
	corrected = `{"merchant":"STN HTL","netCents":9000,"taxCents":1800,"totalCents":10800}`
)

// A bureau runs the example's task, and has a clerk who may answer it.
type bureau struct {
	*site
	engine *core.Core
	runner *run.Runner
	clerk  person
}

func newBureau(t *testing.T) bureau {
	loaded, err := spec.Load(spec.Config{Path: "../../examples/expenses/harness.yaml", Env: "offline"})
	testkit.Must(t, err)
	o := bureau{site: newSite(t), runner: &run.Runner{Spec: loaded}}
	o.config.CheckCorrection = o.runner.CheckCorrection
	o.engine = o.open(allowAll)
	o.clerk = o.person(o.engine, "clerk", "finance")
	return o
}

func (s *site) value(text string) jsonv.Value {
	v, err := jsonv.Parse([]byte(text), 8)
	testkit.Must(s, err)
	return v
}

func (o bureau) read(text string) intent.Run {
	ended, err := o.runner.Run(o.Context(), o.engine, "expense", o.value(`{"currency":"EUR","text":"`+text+`"}`), nil)
	testkit.Must(o, err)
	return ended
}

// stands checks a run's status, with its output or its code.
func (o bureau) stands(r intent.Run, want string) {
	o.Helper()
	now, err := o.engine.Run(o.Context(), r.ID)
	if got := fmt.Sprintf("%s %s%s", now.Status, now.Output, cmp.Or(now.Error, new(intent.Error)).Code); got != want {
		o.Errorf("got %s and %v, want %s", got, err, want)
	}
}

// correct signs one correction and sends another.
func (p person) correct(id, signed, sent string) error {
	shown, err := p.Approval(p.Context(), id)
	testkit.Must(p, err)
	statement, err := approval.Draft(shown, intent.Approve, "", p.value(signed))
	testkit.Must(p, err)
	signature, err := p.key.Sign(approval.Namespace, statement)
	testkit.Must(p, err)
	_, err = p.Answer(p.Context(), id, intent.Approve, intent.Signed{Statement: string(statement), Signature: signature, Correction: []byte(sent)})
	return err
}

func TestAPersonEndsAnEscalatedRun(t *testing.T) {
	o := newBureau(t)
	accepted, mended, rejected, forgotten := o.read("STN HTL"), o.read("STN HTL"), o.read("STN HTL"), o.read("STN HTL")
	o.stands(accepted, "escalated validation_failed")

	testkit.Must(t, o.clerk.answer(accepted.ApprovalID, intent.Approve))
	testkit.Must(t, o.clerk.correct(mended.ApprovalID, corrected, corrected))
	testkit.Must(t, o.clerk.answer(rejected.ApprovalID, intent.Reject))
	refusedAs(t, o.clerk.answer(accepted.ApprovalID, intent.Reject), intent.CodeConflict)
	refusedAs(t, o.clerk.answer(rejected.ApprovalID, intent.Approve), intent.CodeConflict)
	o.pass(24 * time.Hour)
	refusedAs(t, o.clerk.answer(forgotten.ApprovalID, intent.Approve), intent.CodeConflict)

	o.stands(accepted, "completed "+misread)
	o.stands(mended, "completed "+corrected)
	o.stands(rejected, "blocked rejected")
	o.stands(forgotten, "blocked expired")
	if report := o.verify(o.engine); !report.OK {
		t.Error(report)
	}
}

func TestAnAnswerToARunIsRefusedInDoubt(t *testing.T) {
	o := newBureau(t)
	r := o.read("STN HTL")
	refusedAs(t, o.person(o.engine, "guest").answer(r.ApprovalID, intent.Approve), intent.CodeForbidden)
	refusedAs(t, o.clerk.correct(r.ApprovalID, misread, misread), intent.CodeConflict)
	refusedAs(t, o.clerk.correct(r.ApprovalID, `{}`, `{}`), intent.CodeConflict)
	refusedAs(t, o.clerk.correct(r.ApprovalID, misread, corrected), intent.CodeBadInput)
	refusedAs(t, o.clerk.correct(r.ApprovalID, corrected, ""), intent.CodeBadInput)
	testkit.Must(t, o.engine.Freeze(t.Context(), "expenses", ""))
	refusedAs(t, o.clerk.answer(r.ApprovalID, intent.Approve), intent.CodeConflict)
	o.stands(o.read("City Cabs"), "blocked agent_frozen")
	testkit.Must(t, o.open(allowAll).Freeze(t.Context(), "other", ""))
	refusedAs(t, o.engine.CheckRun(t.Context(), call.RunEnd{Agent: "other"}), "agent_frozen")
	testkit.Must(t, o.engine.Unfreeze(t.Context(), "expenses", ""))
	o.stands(r, "escalated validation_failed")

	unfit, err := o.engine.EndRun(t.Context(), call.RunEnd{Agent: "expenses", Answer: o.value(`"prose"`), Run: intent.Run{
		Task: "expense", Status: intent.RunEscalated, Error: &intent.Error{Code: intent.CodeValidationFailed, Message: "no JSON"},
	}})
	testkit.Must(t, err)
	refusedAs(t, o.clerk.answer(unfit.ApprovalID, intent.Approve), intent.CodeConflict)

	_, err = o.engine.Restored(t.Context(), "")
	testkit.Must(t, err)
	o.stands(r, "blocked expired")
}

func TestAFreezeOfItsCallerStopsAnEscalatedRun(t *testing.T) {
	o := newBureau(t)
	issued, err := o.engine.AddKey(t.Context(), intent.Identity{Name: "bot", Holder: intent.Agent})
	testkit.Must(t, err)
	bot := o
	bot.engine, err = o.engine.WithKey(t.Context(), issued.APIKey, identity.ReadOwn)
	testkit.Must(t, err)
	r := bot.read("STN HTL")
	testkit.Must(t, o.engine.Freeze(t.Context(), "bot", ""))
	refusedAs(t, o.clerk.answer(r.ApprovalID, intent.Approve), intent.CodeConflict)
	testkit.Must(t, o.engine.Unfreeze(t.Context(), "bot", ""))
	testkit.Must(t, o.clerk.answer(r.ApprovalID, intent.Approve))
}

func TestAChangedStoreCompletesNoRun(t *testing.T) {
	o := newBureau(t)
	rejected, edited := o.read("STN HTL"), o.read("STN HTL")
	o.sql(`CREATE TABLE old_requests AS SELECT * FROM requests`)
	testkit.Must(t, o.clerk.answer(rejected.ApprovalID, intent.Reject))
	o.sql(`DELETE FROM requests; INSERT INTO requests SELECT * FROM old_requests`)
	refusedAs(t, o.clerk.answer(rejected.ApprovalID, intent.Approve), intent.CodeConflict)
	o.stands(rejected, "blocked rejected")

	o.sql(`UPDATE calls SET body = replace(body, '"escalated"', '"completed"')`)
	if got, err := o.engine.Run(t.Context(), edited.ID); err == nil {
		t.Errorf("got %+v", got)
	}
}

func TestAFailedReadIsNoRefusalOfAnAnswer(t *testing.T) {
	o := newBureau(t)
	r := o.read("STN HTL")
	// The run's proof needs the hashes of earlier records, and reading those overflows.
	o.sql(`ALTER TABLE records RENAME TO kept; CREATE VIEW records AS SELECT seq, time, type, action, agent, tool, about, body,
		CASE type WHEN 'run' THEN hashes ELSE abs(seq - seq - 9223372036854775807 - 1) END AS hashes FROM kept`)
	err := o.clerk.answer(r.ApprovalID, intent.Approve)
	if _, refused := errors.AsType[*intent.Error](err); refused || err == nil {
		t.Errorf("got %v, want the store's failure", err)
	}
}

func TestARunKeepsNoSecret(t *testing.T) {
	o := newBureau(t)
	o.stands(o.read("City Cabs, to Elm Road"), "completed ")
	shown, err := o.clerk.Approval(t.Context(), o.read("STN HTL "+testkit.Token()).ApprovalID)
	testkit.Must(t, err)
	if call := string(shown.Call); !strings.Contains(call, "STN HTL [SECRET:") || !strings.Contains(call, misread) || !strings.Contains(call, "as the receipt prints it") {
		t.Error(call)
	}
	if o.holds(testkit.Token()) || o.holds("Elm Road") || o.holds("City Cabs") || !o.holds("STN HTL") {
		t.Error("the store has a secret or a completed run's values, or lacks an escalated run's")
	}
}
