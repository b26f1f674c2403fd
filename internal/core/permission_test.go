package core_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

// An operation is tried with input that gets as far as the store.
type operation struct {
	may string
	try func(context.Context, *core.Core) error
}

func failure[T any](_ T, err error) error { return err }

func firstError[T any](items iter.Seq2[T, error]) error {
	for _, err := range items {
		return err
	}
	return nil
}

const (
	anyone  = "operator anonymous agent person admin reader metrics audit propose"
	holders = "operator agent person admin reader"
	readers = "operator person admin reader audit"
	agents  = "operator agent"
	persons = "operator person admin"
	admins  = "operator admin"
)

func operations(t *testing.T, e *core.Core) map[string]operation {
	path, _ := testkit.SSHKey(t)
	sign := func(namespace string, statement []byte) intent.Signed {
		signature, err := sshsig.Key{Path: path}.Sign(namespace, statement)
		testkit.Must(t, err)
		return intent.Signed{Statement: string(statement), Signature: signature}
	}
	statement, _ := json.Marshal(approval.Statement{Approval: "ap_a", Log: e.LogID(), V: 1, Verdict: intent.Approve})
	stepUp, _ := json.Marshal(approval.StepUp{Change: "ch_a", Log: e.LogID(), V: 1, Verdict: intent.Approve})
	answer, changeAnswer := sign(approval.Namespace, statement), sign(approval.ChangeNamespace, stepUp)
	type ctx = context.Context
	type c = *core.Core
	return map[string]operation{
		"Submit":      {agents, func(x ctx, c c) error { return failure(c.Submit(x, &call.Call{Tool: "t"}).Wait()) }},
		"Reject":      {agents, func(x ctx, c c) error { return failure(c.Reject(x, "", errors.New("bad")).Wait()) }},
		"SubmitEvent": {agents, func(x ctx, c c) error { return failure(c.SubmitEvent(x, &call.Event{Kind: intent.Prompt}).Wait()) }},
		"Report":      {agents, func(x ctx, c c) error { return c.Report(x, 1, intent.Failed) }},
		"Offer":       {agents, func(x ctx, c c) error { return failure(c.Offer(x, call.Offer{Source: "s"})) }},
		"Meter":       {agents, func(x ctx, c c) error { return failure(c.Meter(x, call.Usage{})) }},
		"Execute":     {agents, func(x ctx, c c) error { return failure(c.Execute(x, intent.Execution{})) }},
		"CheckRun":    {agents, func(x ctx, c c) error { return c.CheckRun(x, call.RunEnd{Agent: "a"}) }},
		"RunnerFor":   {agents, func(x ctx, c c) error { return failure(c.RunnerFor(x, "a")) }},
		"EndRun":      {agents, func(x ctx, c c) error { return failure(c.EndRun(x, call.RunEnd{Agent: "a"})) }},
		"Ask": {agents, func(x ctx, c c) error {
			yes := func(ctx, intent.Intent, intent.Decision) (bool, error) { return true, nil }
			return failure(c.Ask(x, &call.Call{Tool: "t"}, intent.Decision{}, yes))
		}},

		"Request":   {holders, func(x ctx, c c) error { return failure(c.Request(x, "ap_a")) }},
		"Approval":  {holders, func(x ctx, c c) error { return failure(c.Approval(x, "ap_a")) }},
		"Approvals": {holders, func(x ctx, c c) error { return firstError(c.Approvals(x, "", 0)) }},
		"Draft":     {holders, func(x ctx, c c) error { return failure(c.Draft(x, "ap_a", intent.Approve, "", jsonv.Value{})) }},
		"Run":       {holders, func(x ctx, c c) error { return failure(c.Run(x, "run_1")) }},
		"InEffect":  {holders, func(x ctx, c c) error { return failure(c.InEffect(x, "")) }},
		"Corrected": {holders, func(x ctx, c c) error { return failure(c.Corrected(x, approval.Statement{}, []byte("1"), 1)) }},

		"Answer":     {persons, func(x ctx, c c) error { return failure(c.Answer(x, "ap_a", intent.Approve, answer)) }},
		"Freeze":     {persons, func(x ctx, c c) error { return c.Freeze(x, "other", "") }},
		"Identities": {persons + " reader", func(x ctx, c c) error { return failure(c.Identities(x)) }},
		"Standings":  {readers, func(x ctx, c c) error { return failure(c.Standings(x, nil)) }},
		"Change":     {readers + " propose", func(x ctx, c c) error { return failure(c.Change(x, "ch_a")) }},
		"Changes":    {readers + " propose", func(x ctx, c c) error { return firstError(c.Changes(x, "", 0)) }},
		"Outline":    {readers + " propose", func(x ctx, c c) error { return failure(c.Outline(x)) }},
		"Snapshot":   {readers, func(x ctx, c c) error { return failure(c.Snapshot(x)) }},
		"Records":    {readers, func(x ctx, c c) error { return firstError(c.Records(x, audit.Query{})) }},
		"Search":     {readers, func(x ctx, c c) error { return failure(c.Search(x, browse.Search{}, 1)) }},
		"Prove":      {readers, func(x ctx, c c) error { return failure(c.Prove(x, 0)) }},
		"List":       {readers, func(x ctx, c c) error { return failure(c.List(x, requests.Selection{})) }},
		"Dossier":    {readers, func(x ctx, c c) error { return failure(c.Dossier(x, "")) }},
		"Explain":    {readers, func(x ctx, c c) error { return failure(c.Explain(x, 0)) }},
		"Receipt":    {readers, func(x ctx, c c) error { return failure(c.Receipt(x, 0)) }},
		"Export":     {readers, func(x ctx, c c) error { return c.Export(x, io.Discard) }},
		"PublicKey":  {readers, func(x ctx, c c) error { return failure(c.PublicKey(x)) }},
		"TrustedKey": {readers, func(x ctx, c c) error { return failure(c.TrustedKey(x)) }},
		"Verify":     {readers, func(x ctx, c c) error { return failure(c.Verify(x, audit.Trust{}, nil)) }},
		"Decisions": {readers, func(x ctx, c c) error {
			return c.Decisions(x, audit.Query{}, func(audit.Record, []byte) bool { return false })
		}},
		"Record": {readers, func(x ctx, c c) error {
			_, _, err := c.Record(x, 0)
			return err
		}},
		"Survey":      {readers, func(x ctx, c c) error { return failure(c.Survey(x, browse.Search{}, time.Minute)) }},
		"Timeline":    {readers, func(x ctx, c c) error { return failure(c.Timeline(x, browse.Thread{Agent: "a"}, 0)) }},
		"Now":         {readers, func(x ctx, c c) error { return failure(c.Now(x)) }},
		"KnownAgents": {readers, func(x ctx, c c) error { return failure(c.KnownAgents(x)) }},
		"Freezes":     {readers, func(x ctx, c c) error { return failure(c.Freezes(x)) }},
		"Moves":       {readers + " propose", func(x ctx, c c) error { return failure(c.Moves(x, "ch_a", nil)) }},
		"Widenings":   {readers + " propose", func(x ctx, c c) error { return failure(c.Widenings(x, "ch_a")) }},
		"ChangeAndCause": {readers + " propose", func(x ctx, c c) error {
			_, _, err := c.ChangeAndCause(x, "ch_a")
			return err
		}},

		"Unfreeze":     {admins, func(x ctx, c c) error { return c.Unfreeze(x, "other", "") }},
		"Unpin":        {admins, func(x ctx, c c) error { return c.Unpin(x, "other", "", "") }},
		"AnswerChange": {admins, func(x ctx, c c) error { return failure(c.AnswerChange(x, "ch_a", intent.Approve, changeAnswer)) }},
		"ProveDossier": {readers, func(x ctx, c c) error { return failure(c.ProveDossier(x, requests.Dossier{})) }},
		"AddKey": {admins, func(x ctx, c c) error {
			return failure(c.AddKey(x, intent.Identity{Name: "new", Holder: intent.Agent}))
		}},
		"Revoke":  {admins, func(x ctx, c c) error { return c.Revoke(x, "unknown", "") }},
		"Prune":   {admins, func(x ctx, c c) error { return failure(c.Prune(x, time.Unix(1, 0))) }},
		"Retain":  {admins, func(x ctx, c c) error { return failure(c.Retain(x)) }},
		"Erase":   {admins, func(x ctx, c c) error { return failure(c.Erase(x, call.Erasure{Subject: call.Subject{User: "u"}})) }},
		"Keeping": {admins, func(x ctx, c c) error { return failure(c.Keeping(x)) }},
		"PlaceHold": {admins, func(x ctx, c c) error {
			return failure(c.PlaceHold(x, call.LegalHold{Name: "case", Subject: call.Subject{User: "u"}}))
		}},
		"Restored": {admins, func(x ctx, c c) error { return failure(c.Restored(x, "")) }},
		"Intact":   {admins, func(x ctx, c c) error { return failure(c.Intact(x, "")) }},
		"SetClock": {admins, func(x ctx, c c) error {
			_, _, err := c.SetClock(x, "")
			return err
		}},
		"Propose": {"admin propose", func(x ctx, c c) error {
			return failure(c.Propose(x, intent.Proposal{Kind: intent.GuardPolicy, Reason: "r", Content: []byte(`{}`), OnBehalfOf: "person"}))
		}},
		"Propose a person": {"admin", func(x ctx, c c) error {
			return failure(c.Propose(x, intent.Proposal{Kind: intent.Person, Reason: "r", Content: []byte(`{"person":"zed"}`)}))
		}},

		"AddKey for a person": {"operator", func(x ctx, c c) error {
			return failure(c.AddKey(x, intent.Identity{Name: "eve", Holder: intent.Human}))
		}},
		"Rotate":         {"operator", func(x ctx, c c) error { return failure(c.Rotate(x)) }},
		"FailedCheck":    {readers, func(x ctx, c c) error { return failure(c.FailedCheck(x)) }},
		"Backlogs":       {readers, func(x ctx, c c) error { return failure(c.Backlogs(x)) }},
		"CheckPart":      {"operator", func(x ctx, c c) error { return failure(c.CheckPart(x, 0)) }},
		"Remind":         {"operator", func(x ctx, c c) error { return c.Remind(x) }},
		"SetRetention":   {"operator", func(x ctx, c c) error { return c.SetRetention(x, call.Retention{}, "") }},
		"LiftHold":       {"operator", func(x ctx, c c) error { return c.LiftHold(x, "unknown", "") }},
		"Outbox":         {"operator", func(x ctx, c c) error { return failure(c.Outbox(x)) }},
		"NoteMismatches": {"operator", func(x ctx, c c) error { return c.NoteMismatches(x, nil) }},
		"Invite": {"operator", func(x ctx, c c) error {
			_, _, err := c.Invite(x, "person", consoleURL)
			return err
		}},

		"Warnings":  {anyone, func(x ctx, c c) error { return failure(c.Warnings(x)) }},
		"Challenge": {anyone, func(x ctx, c c) error { return failure(c.Challenge(x)) }},
		"Enrol":     {anyone, func(x ctx, c c) error { return failure(c.Enrol(x, "token", nil)) }},
	}
}

// These take a context and are not in the table: each is itself a check of a credential, or rests on an
// operation that has been authorized.
var unlisted = strings.Fields("Authorize WithKey WithKnownKey Invited SignIn SignOut Visitor Welcome Reader Permit Conclude")

func TestEveryOperationIsAuthorized(t *testing.T) {
	for _, policy := range []string{allowAll, "{provenance: strict}"} {
		e := newSite(t).open(policy)
		principals := map[string]identity.Principal{
			"operator": identity.Operator(), "anonymous": identity.Anonymous(), "nobody": {}, "stranger": identity.ByKey("unknown"),
			"reader": identity.Reader("admin"),
		}
		for name, who := range map[string]intent.Identity{
			"agent": {Holder: intent.Agent}, "person": {Holder: intent.Human, Roles: []string{"finance"}},
			"admin": {Holder: intent.Human, Roles: []string{"admin"}}, "revoked": {Holder: intent.Human, Roles: []string{"admin"}},
			"metrics": {Holder: intent.Service, Scopes: []string{"metrics"}}, "audit": {Holder: intent.Service, Scopes: []string{"audit"}},
			"propose": {Holder: intent.Service, Scopes: []string{"propose"}},
		} {
			who.Name = name
			issued, err := e.AddKey(t.Context(), who)
			testkit.Must(t, err)
			acting, err := e.WithKey(t.Context(), issued.APIKey, identity.Enter)
			testkit.Must(t, err)
			principals[name] = acting.Who()
		}
		testkit.Must(t, e.Revoke(t.Context(), "revoked", ""))

		all := operations(t, e)
		for name, op := range all {
			for who, principal := range principals {
				err := op.try(t.Context(), e.As(principal))
				denied := refusal.Code(err) == intent.CodeUnauthorized || refusal.Code(err) == intent.CodeForbidden
				if denied == slices.Contains(strings.Fields(op.may), who) || err != nil && !refusal.Is(err) {
					t.Errorf("%s by %s: %v", name, who, err)
				}
			}
		}
		for method := range reflect.TypeFor[*core.Core]().Methods() {
			takesContext := method.Type.NumIn() > 1 && method.Type.In(1) == reflect.TypeFor[context.Context]()
			if takesContext && all[method.Name].try == nil && !slices.Contains(unlisted, method.Name) {
				t.Errorf("%s is not in the table", method.Name)
			}
		}
	}
}
