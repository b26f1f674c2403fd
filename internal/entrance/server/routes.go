package server

import (
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/state/identity"
)

func (s *Server) routes() []route {
	paged := []string{"status", "after", "limit"}
	return []route{
		{"POST /guard", identity.Act, "Decide a call. Any decision is 200; run the call for allow and redact alone.",
			[]string{"wait", "explain"}, reads[intent.Intent](s.guard)},
		{"POST /check", identity.Act, "Ask what /guard would answer. A release spends and records nothing, and is no permit to run.",
			[]string{"explain"}, reads[intent.Intent](s.check)},
		{"POST /events", identity.Act, "Report a prompt or a result, before the model reads it.", nil, reads[intent.Event](event)},
		{"POST /outcomes", identity.Act, "Report how a released call ended.", nil, takes(outcome)},
		{"POST /tools", identity.Act, "Report the tools that a server offers. One whose definition has changed is held.",
			nil, forwards((*core.Core).Offer)},
		{"POST /usage", identity.Act, "Report a model's tokens, or with none ask whether the agent may reach a model.",
			nil, forwards((*core.Core).Meter)},
		{"POST /execute", identity.Act, "Decide an action and send it to its connector. A success alone is 200.", nil, takes(s.execute)},

		{"POST /runs", identity.Act, "Run a task. Any end is 200; use the output of a completed run alone.", nil, takes(s.run)},
		{"GET /runs/{id}", identity.ReadOwn, "Get a run, as a person has answered it if it was escalated.", nil, byID((*core.Core).Run)},
		{"POST /validate", identity.Act, "Check an answer to a task that was produced elsewhere.", nil, takes(s.validate)},

		{"GET /approvals", identity.ReadOwn, "List requests, oldest first. An agent sees its own.", paged, answers(listApprovals)},
		{"GET /approvals/{id}", identity.ReadOwn, "Get a request with its call.", nil, answers(getApproval)},
		{"POST /approvals/{id}/approve", identity.Answer, "Approve a request with a signed statement.", nil, answer(intent.Approve)},
		{"POST /approvals/{id}/reject", identity.Answer, "Reject a request with a signed statement.", nil, answer(intent.Reject)},

		{"POST /changes", identity.Propose, "Propose a policy, a connector, a person or a retirement.",
			nil, creates(forwards((*core.Core).Propose))},
		{"GET /changes", identity.ReadChanges, "List changes, oldest first.", paged, answers(listChanges)},
		{"GET /changes/{id}", identity.ReadChanges, "Get a change.", nil, byID((*core.Core).Change)},
		{"POST /changes/{id}/approve", identity.AnswerChange, "Put another admin's change in effect, with a signed step-up.",
			nil, answerChange(intent.Approve, plain)},
		{"POST /changes/{id}/reject", identity.AnswerChange, "Reject a change, with a signed step-up.", nil, answerChange(intent.Reject, plain)},

		{"GET /policies/in-effect", identity.ReadOwn, "List the policies in effect.", []string{"action"}, answers(inEffect)},
		{"POST /policies/{name}/{version}/pending-changes", identity.Propose, "Propose an action policy.", nil, creates(takes(proposePolicy))},
		{"GET /policies/pending-changes", identity.ReadChanges, "List changes of action policies.", paged, answers(listPolicyChanges)},
		{"POST /policies/pending-changes/{id}/approve", identity.AnswerChange, "As under /changes.",
			nil, answerChange(intent.Approve, wire.AsPolicyChange)},
		{"POST /policies/pending-changes/{id}/reject", identity.AnswerChange, "As under /changes.",
			nil, answerChange(intent.Reject, wire.AsPolicyChange)},

		{"POST /agents/{name}/freeze", identity.Freeze, "Block every later call of the agents that a glob matches.", nil, takes(freeze)},
		{"POST /agents/{name}/unfreeze", identity.Unfreeze, "Lift a freeze.", nil, takes(unfreeze)},
		{"POST /agents/{name}/unpin", identity.Unpin, "Have an agent's tools pinned as they are next listed.", nil, takes(unpin)},
		{"GET /status", identity.Read, "Get the freezes, the count of decisions and the head of the log.", nil, answers(status)},

		{"GET /identities", identity.ReadKeys, "List who holds keys.", nil, answers(listIdentities)},
		{"POST /identities", identity.ManageKeys, "Issue an API key to an agent or a service.", nil, forwards((*core.Core).AddKey)},
		{"POST /identities/{name}/revoke", identity.ManageKeys, "Revoke one API key, or a whole identity.", nil, takes(revoke)},

		{"GET /audit/records", identity.Read, "List records.", recordFilters, answers(listRecords)},
		{"GET /audit/records/{seq}", identity.Read, "Get a record with its call.", nil, answers(getRecord)},
		{"GET /audit/decisions", identity.Read, "Get decisions with their calls, oldest first, as JSON Lines.",
			[]string{"agent", "since", "until"}, endpoint{serve: decisions}},
		{"GET /audit/receipts/{seq}", identity.Read, "Get the evidence for one decision.", nil, answers(getReceipt)},
		{"GET /audit/explanations/{seq}", identity.Read, "Say why a decision was made, with the values that its rules read.",
			nil, answers(getExplanation)},
		{"GET /audit/checkpoint", identity.Read, "Get the latest signed checkpoint.", nil, answers(checkpoint)},
		{"GET /audit/key", identity.Read, "Get the log's public key.", nil, answers(publicKey)},
		{"GET /audit/export", identity.Read, "Get every record and then the checkpoint, as JSON Lines.", nil, endpoint{serve: export}},
		{"POST /audit/prune", identity.ManageLog, "Erase the calls older than a time.", nil, takes(prune)},
		{"POST /audit/erase", identity.ManageLog, "Erase what is stored of one user or session.", nil, takes(erase)},
		{"GET /audit/retention", identity.ManageLog, "Get how long calls are kept, and the legal holds.", nil, answers(keeping)},
		{"POST /audit/holds", identity.ManageLog, "Place a legal hold. A change lifts it.", nil, forwards((*core.Core).PlaceHold)},
		{"POST /audit/restored", identity.ManageLog, "Void every open approval, after a backup was restored.", nil, takes(restored)},

		{"GET /metrics", identity.ReadMetrics, "Get metrics in Prometheus's format.", nil, endpoint{serve: s.scrape}},
		{"GET /healthz", identity.Enter, "Say that the process runs.", nil, answers(func(*exchange) (wire.Done, error) { return done(nil) })},
		{"GET /readyz", identity.Enter, "Say that the store answers and matches its key, with any warnings.", nil, answers(s.ready)},
		{"GET /openapi.json", identity.Enter, "Get this document.", nil, endpoint{serve: s.openAPI}},
	}
}
