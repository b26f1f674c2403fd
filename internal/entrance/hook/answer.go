package hook

import (
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// A dialect is how a host is told about a call. The zero Value is no output.
type dialect struct {
	// pass leaves the call to the host's own permissions. carryOn and noted answer a prompt and a result.
	pass, carryOn, noted jsonv.Value
	deny                 func(reason string) jsonv.Value
	// ask and rewrite are nil where the host would run the call as it was.
	ask     func(reason string) jsonv.Value
	rewrite func(reason string, args jsonv.Value) jsonv.Value
	// replace has the host show the model something else than a result, as far as it can. Setup.Unscreened says where it cannot.
	replace func(replacement) jsonv.Value
	// failureWithholds says that the host keeps a result from the model if the hook fails on it.
	failureWithholds bool
}

// A member is a key of a JSON object, with its value.
type member struct {
	Key   string
	Value jsonv.Value
}

func text(key, value string) member { return member{key, jsonv.NewString(value)} }

// object leaves out a member that has the zero Value.
func object(members ...member) jsonv.Value {
	v := jsonv.NewObject(nil, nil)
	for _, m := range members {
		v = v.With(m.Key, m.Value)
	}
	return v
}

func permission(decision, reason string, args jsonv.Value) jsonv.Value {
	return permissionAt("PreToolUse", decision, reason, args)
}

func permissionAt(event, decision, reason string, args jsonv.Value) jsonv.Value {
	return object(member{"hookSpecificOutput", object(
		text("hookEventName", event), text("permissionDecision", decision), text("permissionDecisionReason", reason),
		member{"updatedInput", args},
	)})
}

var claudeAnswers = dialect{
	deny: func(reason string) jsonv.Value { return permission("deny", reason, jsonv.Value{}) },
	ask:  func(reason string) jsonv.Value { return permission("ask", reason, jsonv.Value{}) },
	// New arguments go with "allow" or "ask", and "allow" would skip the user's own prompt.
	rewrite: func(reason string, args jsonv.Value) jsonv.Value { return permission("ask", reason, args) },
	replace: replaceInClaude,
}

// A command in a skill's text can only be refused.
var skillAnswers = dialect{deny: func(reason string) jsonv.Value { return permissionAt(claudeSkill, "deny", reason, jsonv.Value{}) }}

var copilotAnswers = dialect{
	deny: claudeAnswers.deny, ask: claudeAnswers.ask, replace: replaceInCopilot,
	rewrite: func(_ string, args jsonv.Value) jsonv.Value {
		return object(member{"hookSpecificOutput", object(text("hookEventName", "PreToolUse"), member{"updatedInput", args})})
	},
}

// The plugin takes anything but a pass, silence too, for a denial. It has no way to ask.
var (
	pluginPass      = object(text("decision", "pass"))
	opencodeAnswers = dialect{
		pass: pluginPass, carryOn: pluginPass, noted: pluginPass, deny: geminiAnswers.deny, replace: replaceInOpencode, failureWithholds: true,
		rewrite: func(_ string, args jsonv.Value) jsonv.Value { return pluginPass.With("args", args) },
	}
)

// Codex runs the call when it is told to ask, and some releases do when given new arguments.
var codexAnswers = dialect{deny: claudeAnswers.deny, replace: replaceByBlocking, failureWithholds: true}

var geminiAnswers = dialect{
	deny: func(reason string) jsonv.Value { return object(text("decision", "deny"), text("reason", reason)) },
	ask: func(reason string) jsonv.Value {
		return object(text("decision", "ask"), text("reason", reason), text("systemMessage", reason))
	},
	rewrite: func(reason string, args jsonv.Value) jsonv.Value {
		output := object(text("hookEventName", "BeforeTool"), member{"tool_input", args})
		return object(text("systemMessage", reason), member{"hookSpecificOutput", output})
	},
	replace: replaceByBlocking, failureWithholds: true,
}

// Cursor takes silence for a failure, which failClosed turns into a denial. Neither its "ask" nor
// its new arguments are known to be honoured for every tool.
var cursorAnswers = dialect{
	pass: object(text("permission", "allow")), carryOn: object(member{"continue", jsonv.NewBool(true)}), noted: object(),
	deny: func(reason string) jsonv.Value {
		return object(text("permission", "deny"), text("user_message", reason), text("agent_message", reason))
	},
	replace: replaceInCursor,
}

// answers is the dialect for this event.
func (e *event) answers() dialect {
	if e.stage == inSkill {
		return skillAnswers
	}
	return e.host.answers
}

const (
	blocked   = "Bridle blocked this call: "
	maxReason = 4000
)

// explain words a decision for the model and its user.
func (s Site) explain(d intent.Decision) string {
	reasons := strings.TrimSuffix(textio.Clip(textio.Visible(strings.Join(d.Reasons, "; ")), maxReason), ".") + "."
	switch {
	case d.Action == intent.Redact:
		return "Bridle masked part of this call: " + reasons
	case d.Action != intent.Hold:
		return blocked + reasons
	case d.Code == intent.CodeAskUser:
		return "Bridle asks: " + reasons
	}
	id, who := textio.Visible(d.ApprovalID), "a person"
	if d.Approver != "" {
		who += " with the role " + textio.Visible(d.Approver)
	}
	return "Bridle is holding this call: " + reasons + " It did not run. Ask " + who + " to " + s.Advise(id) +
		" Then repeat exactly the same call."
}

// BlockReason returns the reason in an answer that the host takes as a block by Bridle, or "" for any other answer.
func (h *Host) BlockReason(answer jsonv.Value) (reason string) {
	answer.Rewrite(func(_ []jsonv.Step, s string, _ bool) string {
		if strings.HasPrefix(s, blocked) && jsonv.Equal(answer, h.answers.deny(s)) {
			reason = s
		}
		return s
	})
	return reason
}
