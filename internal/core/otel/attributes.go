// Package otel tells an OpenTelemetry collector of decisions, as spans, and of the log's records, as logs.
// Each field that goes is named here. Reasons never do, since a model or a person wrote parts of them.
package otel

import (
	"cmp"
	"context"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/telemetry"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/state/store"
)

// Spans returns a watcher that gives a tracer a span for each decision.
func Spans(t *telemetry.Tracer) engine.Watcher {
	return func(ctx context.Context, d engine.Decided) {
		a := decisionAttributes(audit.Record{
			Agent: d.Agent, Tool: d.Tool, Action: d.Action, WouldHave: d.WouldHave, Code: d.Code,
			Rules: d.Rules, Score: d.Risk.Score, ApprovalID: d.ApprovalID, KeyID: d.KeyID,
		})
		a.Int("bridle.record", d.Record)
		if d.Failed {
			a.String("error.type", d.Code)
		}
		t.Add(ctx, telemetry.Span{Name: "bridle.decision", Start: d.Began, Failed: d.Failed, Attributes: a})
	}
}

// decisionAttributes are those that spans and logs share.
func decisionAttributes(r audit.Record) (a telemetry.Attributes) {
	a.String("gen_ai.agent.name", r.Agent)
	a.String("gen_ai.tool.name", r.Tool)
	a.String("bridle.action", string(r.Action))
	a.String("bridle.would_have", string(r.WouldHave))
	a.String("bridle.code", r.Code)
	a.Strings("bridle.rules", r.Rules)
	a.Int("bridle.risk", int64(r.Score))
	a.String("bridle.approval_id", r.ApprovalID)
	a.String("bridle.key_id", r.KeyID)
	return a
}

// eventOf tells of a row that is no record too, so that it neither hides nor holds up those that follow.
func eventOf(log string, row store.Record) telemetry.Event {
	severity := telemetry.Info
	r, err := audit.Parse(row.Body)
	switch {
	case err != nil:
		r, severity = audit.Record{Type: "unreadable", Time: time.UnixMicro(row.Time)}, telemetry.Error
	case r.Action == intent.Block, r.Type == audit.Freeze, r.Type == audit.Mismatch, r.Type == audit.ToolChanged, r.Type == audit.Restored:
		severity = telemetry.Warn
	}
	a := append(decisionAttributes(r), telemetry.Int("bridle.record", row.Seq))
	a.String("log.record.uid", tlog.RecordHash(row.Body).String())
	a.String("bridle.log", log)
	a.String("bridle.type", string(r.Type))
	a.Strings("bridle.findings", r.Findings)
	a.String("bridle.policy", r.Policy)
	a.Strings("bridle.action_policies", r.ActionPolicies)
	a.Bool("bridle.ungoverned", r.Ungoverned)
	a.Int("bridle.about", r.About)
	a.String("bridle.outcome", string(r.Outcome))
	a.String("bridle.status", string(r.Status))
	a.String("bridle.by", r.By)
	a.String("bridle.on_behalf_of", r.OnBehalfOf)
	a.String("bridle.verdict", string(r.Verdict))
	a.Int("bridle.before", r.Before)
	a.Int("bridle.erased", int64(len(r.Erased)))
	if r.Identity != nil {
		a.String("bridle.identity", r.Identity.Name)
		a.Strings("bridle.roles", r.Identity.Roles)
		a.Strings("bridle.scopes", r.Identity.Scopes)
	}
	if r.Type == audit.HoldPlaced || r.Type == audit.HoldLifted {
		a.String("bridle.name", r.Name)
	}
	if r.Type == audit.Invitation {
		a.String("bridle.identity", r.Name)
	}
	if r.Change != "" { // The name in other records may be a caller's own text.
		a.String("bridle.change_id", r.Change)
		a.String("bridle.kind", string(r.Kind))
		a.String("bridle.name", r.Name)
		a.String("bridle.version", r.Version)
	}
	how := cmp.Or(string(r.Action), string(r.Verdict), string(r.Outcome), string(r.Status))
	body := strings.Join(strings.Fields(string(r.Type)+" "+how+" "+r.Agent+" "+r.Tool), " ")
	return telemetry.Event{Time: r.Time, Severity: severity, Name: "bridle." + string(r.Type), Body: body, Attributes: a}
}
