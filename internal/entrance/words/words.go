// Package words puts records, changes and rulings as the command line and the console both
// show them. Its results may hold any text, so their callers make that visible.
package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
)

// Count is a number with its noun.
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Decision gives the reasons for a decision, with who must approve and what was found.
func Decision(d intent.Decision) string {
	text := strings.Join(d.Reasons, "; ")
	if d.WouldHave != "" && d.WouldHave != intent.Allow {
		text = "would " + string(d.WouldHave) + ": " + text
	}
	var notes []string
	if len(d.Requires) > 0 {
		notes = append(notes, "needs "+guard.Approvers(d.Requires))
	}
	if d.ApprovalID != "" {
		notes = append(notes, d.ApprovalID)
	}
	for _, f := range d.Findings[:min(len(d.Findings), 3)] {
		notes = append(notes, f.Kind+" in "+f.Field)
	}
	if len(d.Findings) > 3 {
		notes = append(notes, fmt.Sprintf("%d more", len(d.Findings)-3))
	}
	if notes != nil {
		text += " [" + strings.Join(slices.Compact(notes), ", ") + "]"
	}
	return text
}

// Record says what a record tells, beyond its type, agent and tool.
func Record(r audit.Record) string {
	text := Decision(intent.Decision{Reasons: r.Reasons, WouldHave: r.WouldHave, Requires: r.Requires, ApprovalID: r.ApprovalID})
	switch r.Type {
	case audit.Genesis:
		return "log " + r.Log
	case audit.Outcome:
		return fmt.Sprintf("record %d: %s", r.About, r.Outcome)
	case audit.Approval:
		text = fmt.Sprintf("%s %s", r.Verdict, cmp.Or(r.ApprovalID, "ahead"))
		if r.Unsigned {
			text += ", unsigned"
		}
	case audit.KeyAdded, audit.KeyRevoked:
		if r.Identity != nil {
			text = strings.Join(append([]string{r.Identity.Name, r.KeyID}, append(r.Identity.Roles, r.Identity.Scopes...)...), " ")
		}
	case audit.Proposal, audit.ChangeAnswer:
		text = fmt.Sprintf("%s %s %s: %s", r.Kind, r.Name, r.Version, cmp.Or(string(r.Verdict), text))
	case audit.Run:
		text = strings.TrimSpace(fmt.Sprintf("%s %s%s", r.Status, r.Code, text))
	case audit.Result:
		text = "a result: " + text
	case audit.Invitation:
		text = "a link for " + r.Name + " to enrol a passkey"
	case audit.Rotation:
		text = r.Key
	case audit.Prune:
		text = fmt.Sprintf("calls before record %d erased", r.Before)
		if r.Kept != nil {
			text += fmt.Sprintf(", but for %d", len(r.Kept))
		}
	case audit.Erase:
		text = "what one person's sessions remembered was erased"
		if r.Erased != nil {
			text = Count(len(r.Erased), "call") + " of one person erased"
		}
	case audit.Retention:
		text = strings.TrimSpace(r.Content + " " + text)
	case audit.HoldPlaced, audit.HoldLifted:
		text = strings.TrimSuffix(r.Name+": "+text, ": ")
	}
	if r.By != "" {
		text = strings.TrimSpace(text + " (by " + r.By + ")")
	}
	return text
}

// Standing is how far a change has come, in a word or two.
func Standing(c intent.Change) string {
	switch {
	case c.InEffect:
		return "in effect"
	case c.Stale:
		return "stale"
	}
	return strings.TrimSuffix(strings.ToLower(string(c.Status)), "_approval")
}

// Proposer says who proposed a change, as in "ci for ann".
func Proposer(c intent.Change) string {
	if c.OnBehalfOf == "" {
		return c.ProposedBy
	}
	return c.ProposedBy + " for " + c.OnBehalfOf
}

// Evidence sums up what a change would do.
func Evidence(ev *intent.Evidence) string {
	if ev == nil {
		return "-"
	}
	tests := "no tests"
	if t := ev.Tests; t != nil && t.Failed > 0 {
		tests = Count(t.Failed, "test") + " FAILED"
	} else if t != nil {
		tests = Count(t.Passed, "test") + " passed"
	}
	return fmt.Sprintf("widens: %s, %s, %s", ev.Widens, Count(ev.Replay.Flipped, "flip"), tests)
}

// Grounds follows a ruling's action, as in " for finance (large-refund)".
func Grounds(r intent.Ruling) (text string) {
	if len(r.Requires) > 0 {
		text = " for " + guard.Approvers(r.Requires)
	}
	causes := slices.Clone(r.Rules)
	if r.Code != "" && !strings.HasPrefix(r.Code, "rule_") {
		causes = append(causes, r.Code)
	}
	if len(causes) > 0 {
		text += " (" + strings.Join(causes, ", ") + ")"
	}
	return text
}

// Details returns what an explanation adds for someone who is shown the decision and its reasons.
func Details(explanation, reasons []string) []string {
	return slices.DeleteFunc(slices.Clone(explanation[min(1, len(explanation)):]), func(line string) bool {
		return slices.ContainsFunc(reasons, func(reason string) bool { return strings.EqualFold(strings.TrimSuffix(reason, ".")+".", line) })
	})
}

// Coverage says what approving a held call does beyond releasing it. The call is as it is stored, with its notes.
func Coverage(held jsonv.Value) (notes []string) {
	for _, budget := range held.Get(decide.NoteOverBudget).Items() {
		notes = append(notes, "approving lets this call go over budget "+budget.Text)
	}
	if held.Get(decide.NoteSameSession).Kind != jsonv.Missing {
		return append(notes, "only the session that asked may use the approval")
	}
	whose := "this agent"
	if held.Get("user").Kind != jsonv.Missing {
		whose += " and user"
	}
	return append(notes, "any session of "+whose+" may use the approval, once")
}

// Source says where a target came from.
func Source(s intent.Source) string {
	tool := cmp.Or(s.Tool, "a tool")
	if what, argument, ok := strings.Cut(s.Target, " in "); ok {
		s.Target = fmt.Sprintf("%s in %q", what, argument) // An agent may have chosen the name.
	}
	return s.Target + " " + cmp.Or(map[string]string{
		"prompt":          "came from the user's prompt",
		"trusted_result":  "came from a trusted result of " + tool,
		"approval":        "was approved for the same use earlier in the session",
		"untrusted_field": "came from a field in an untrusted result of " + tool,
		"untrusted_text":  "came from the text of an untrusted result of " + tool,
	}[s.From], "was in no prompt or result that the agent reported")
}
