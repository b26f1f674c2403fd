package editor

import "slices"

func tests() *schema {
	return &schema{
		Title: "Bridle policy tests",
		AnyOf: []*schema{ref("cases"), file("", must("cases", ref("cases"), "The cases, which may also be the whole file."))},
		Definitions: map[string]*schema{
			"call": call(),
			"cases": some(either(
				testCase(
					must("expect", action(), "The guard policy's answer."),
					may("call", ref("call"), "The call to judge."),
					may("calls", some(either(ref("call"), event())), "In place of call: calls and events. The last is the one that is checked."),
					may("repeat", integer(1, 100_000), "How many times to make that last call, to fill a budget."),
					may("now", text(), "The time of every line, such as 2030-01-07T09:30:00Z. A case whose rules read the time needs it."),
					may("user", text(), "The user of each line that gives none."),
					may("context", of("object"), "The context of each line that gives none."),
					may("session", text(), "The session of each line that gives none."),
					may("wouldHave", action(), "In observe mode, what enforcing would do."),
				),
				testCase(
					must("expect", enum("approve", "reject"), "The action policy's answer."),
					must("request", object(
						may("target", orNull(text()), "The resource that it acts on."),
						may("parameters", of("object", "null"), "Its parameters."),
						may("signals", of("object", "null"), "The facts that the caller declares."),
						may("assumeApproved", list(text()), "The approval signals to take as signed."),
					), "The request to judge."),
				),
			)),
		},
	}
}

func action() *schema { return enum("allow", "redact", "hold", "block") }

func testCase(own ...member) *schema {
	return object(slices.Concat([]member{may("name", label(), "What the case shows.")}, own, []member{
		may("rule", label(), "A rule behind the decision, by its id or as hold[0]."),
		may("approver", text(), "A role that must sign."),
		may("code", text(), "The decision's code."),
	})...)
}

// line is an object of JSON Lines, in which a null is the same as no key.
func line(members ...member) *schema {
	for _, m := range members {
		if !m.required {
			orNull(m.value)
		}
	}
	return object(members...)
}

func call() *schema {
	return line(
		must("tool", text(), "The tool's name."),
		may("args", of("object"), "Its arguments."),
		may("payload", text(), "Any text that goes with them."),
		may("agent", text(), "Who asks. Default: the policy's agent."),
		may("origin", origin(), "What prompted the call. Default: user."),
		may("destination", text(), "A URL, a host or addresses."),
		may("reversible", of("boolean"), "A claim, which can only tighten the decision."),
		may("cost", amount(), "A claim, which can only tighten the decision."),
		may("id", text(), "A label."),
		may("session", text(), "The conversation."),
		may("user", text(), "The person for whom the agent acts."),
		may("context", of("object"), "Facts from the code around the model, such as a tenant or a plan."),
		may("outcome", enum("succeeded", "failed"), "How the call ended, for a rule with after. The last line has none."),
		may("idempotencyKey", text(), "The same for each retry of one operation."),
		may("target", text(), "The resource that it acts on, for an action policy."),
		may("signals", of("object"), "Facts for an action policy."),
		may("cwd", text(), "The folder that its paths start from."),
		may("host", line(
			may("root", text(), "The absolute path of the project."),
			may("home", text(), "That of the user's home folder."),
			may("links", &schema{Type: "object", AdditionalProperties: text()}, "The target of each symbolic link, by its absolute path."),
			may("temp", text(), "The folder that $TMPDIR means."),
			may("ignored", texts(), "Paths that a command removes, and Git ignores."),
			may("missing", texts(), "A command's words that name no file, as absolute paths."),
			may("matches", texts(), "The files that a command's globs match."),
			may("ports", texts(), "Further ports on which Bridle listens."),
			may("source", text(), "The server that offers the tool."),
			may("veto", text(), "Why the host will not run the call."),
			may("asks", of("boolean"), "Whether the host can ask its own user."),
		), "What the program that runs the tools knows."),
	)
}

func event() *schema {
	return line(
		must("event", enum("prompt", "result", "gap"), "What the user asked, what a tool returned, or that some of the session went unreported."),
		may("earlier", of("boolean"), "true for a prompt from a history, which lifts no alarm."),
		may("text", text(), "The prompt or the result."),
		may("data", of("object"), "The result for remember, where the text is not its JSON."),
		may("tool", text(), "The tool that a result is from."),
		may("args", of("object"), "The arguments of its call."),
		may("id", text(), "A label."),
		may("agent", text(), "The agent that sees it."),
		may("session", text(), "The conversation."),
		may("user", text(), "The person for whom the agent acts."),
		may("context", of("object"), "Facts from the code around the model."),
	)
}

func texts() *schema { return &schema{Type: "array", Items: text()} }
