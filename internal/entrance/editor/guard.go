package editor

import (
	"slices"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/guard"
)

func guardPolicy() *schema {
	s := file("Bridle guard policy",
		may("edition", integer(1, guard.LatestEdition), "Which of Bridle's built-in knowledge may grant, such as what commands do. Default: 1."),
		may("name", label(), "The policy's name in a governed change. Default: its agent."),
		may("version", label(), "Its version in a governed change. Default: its hash."),
		may("description", text(), "What it is for."),
		may("agent", label(), `The agents that it covers, as a glob in which case counts. Default: "*".`),
		may("mode", enum("enforce", "observe"), "With observe, calls are allowed, and wouldHave says what enforcing would do. Default: enforce."),
		may("defaultAction", enum("block", "hold", "allow"), "The answer when no rule matches. Default: block."),
		may("holdAbove", integer(0, 1000), "The risk score, of up to 100, at which a call is held. Default: 70."),
		may("internal", either(text(), list(text())), "Globs on the destinations that are not external."),
		may("provenance", enum("off", "balanced", "strict"), "Holds a call whose target came from an outsider's text. Default: off."),
		may("tools", mapOf(tool()), "Facts about tools, by globs on their names. Of several that match, the strictest wins."),
		may("remember", mapOf(object(
			must("from", oneOrSome(text()), "Globs on the tools whose results are read."),
			must("key", text(), "A CEL expression over result and args that names the entry, such as result.id."),
			may("keep", mapOf(text()), "The entry's fields, each such an expression."),
		)), "Tables of what to keep of results, by name. An expression reads one as seen.NAME[key].FIELD."),
		may("allow", list(ref("rule")), "Rules that release a call, unless a hold or a block rule matches."),
		may("redact", list(ref("rule")), "Rules that mask secrets and personal data in a released call. They grant nothing."),
		may("hold", list(ref("holdRule")), "Rules that have a call wait for people. Each that matches must be satisfied."),
		may("block", list(ref("rule")), "Rules that refuse a call, whatever else matches."),
		may("budgets", mapOf(object(
			may("of", enum("calls", "tokens"), "What is added up: released calls, or a model's tokens through bridle proxy. Default: calls."),
			may("tool", oneOrSome(text()), "Globs on the tools that are charged. Default: all."),
			may("sum", text(), "The argument to add up. Default: each call's cost."),
			must("limit", amount(), "The most that any window may hold."),
			must("per", enum("second", "minute", "hour", "day", "week", "month", "session"),
				"The length of the sliding window, in which a month is 30 days. With session, each has a balance for as long as it lasts."),
			may("by", text(), "Keeps a balance for each value of user, session, context.PATH or args.PATH. A call that has none is blocked."),
			may("over", enum("block", "hold"), "The answer to a call that does not fit. Default: block."),
			may("approver", text(), "With over: hold, the role that must sign. Default: any person."),
		)), "Limits on released calls, by name. A renamed budget starts empty."),
		may("results", list(object(
			may("id", label(), "The rule's own name, which goes into the log."),
			may("tool", oneOrSome(text()), "Globs on the tools whose results it is for. Default: all."),
			may("carrying", ref("findings"), "Categories or kinds of finding. Default: secrets and PII for redact, and any result for withhold."),
			must("action", enum("redact", "withhold"), "Whether the model sees the result with masks, or a note in its place."),
			may("reason", text(), "What the model and the log are told."),
		)), "Rules on what the model sees of tools' results."),
		may("detectors", mapOf(detector()), "Detectors of one's own. Each name is a kind like any other."),
		may("waive", list(object(
			must("tool", oneOrSome(text()), "Globs on the tools."),
			must("field", text(), "The one argument."),
			must("kind", ref("findings"), "The categories or kinds of finding to drop."),
			may("reason", text(), "Why."),
		)), "Findings that are expected in a field, and do not count."),
	)
	unless := may("unless", either(ref("exception"), some(ref("exception"))),
		"In a hold, block or redact rule, matchers that lift it, read as an allow rule's are. A list means any of its entries.")
	s.Definitions = map[string]*schema{
		"rule": rule(unless), "when": either(text(), some(ref("when")), comparisons()), "findings": findings(),
		"exception": object(append(matchers(), may("reason", text(), "Why."))...),
		"holdRule": rule(
			unless,
			may("approver", text(), "The role that must sign. Default: any person."),
			may("quorum", integer(1, 100), "How many of its holders must. Default: 1."),
			may("expires", text(), "How long the request lasts, such as 30m or 7d. Default: 24h."),
			may("sameSession", of("boolean"), "true has an approval release the call only in the session that asked."),
		),
	}
	return s
}

func tool() *schema {
	return object(
		may("class", text(), "What escalatesTo sees. shell, iam, deploy and payments add to the risk."),
		may("reversible", of("boolean"), "false adds to the risk."),
		may("cost", amount(), "What a call adds to budgets. Default: 1."),
		may("destinations", oneOrSome(text()), "The arguments that say where data goes."),
		may("targets", oneOrSome(text()), "The arguments that say what the call acts on."),
		may("results", enum("trusted", "untrusted"), "trusted if no outsider can write what the tool returns. Default: untrusted."),
		may("readOnly", of("boolean"), "true if it only fetches, so that it may follow a link exactly as that stood in a result."),
		may("askedWith", oneOrSome(text()), "Starts of words. Once untrusted text has been read, a call is held unless a prompt had one."),
		may("shell", oneOrSome(text()), "The arguments that are command lines."),
		may("paths", oneOrSome(text()), "The arguments that are paths."),
		may("ignore", oneOrSome(text()), "Top-level arguments that an approval does not cover."),
		may("policy", text(), "The action policy that its calls must pass too."),
		may("signals", mapOf(text()), "The argument that each of that policy's unbound signals is taken from."),
	)
}

func detector() *schema {
	return object(
		must("category", enum(detect.Secret, detect.PII, detect.Code, detect.Injection), "The category of its findings."),
		may("pattern", text(), "An RE2 regular expression, whose every match is a finding."),
		may("url", text(), "In place of a pattern, the address of a service that is sent the text, less its secrets."),
		may("api", enum("plain", "presidio"), "What the service speaks. Default: plain."),
		may("language", text(), "For Presidio, the text's language. Default: en."),
		may("entities", oneOrSome(text()), "For Presidio, the entities to look for, such as PERSON. Default: all."),
		may("threshold", amount(), "The least score, from 0 to 1, that counts. Default: 0.5."),
		may("timeout", text(), "How long to wait for the service, up to 15s. Default: 2s."),
		may("tool", oneOrSome(text()), "Globs on the tools whose calls and results the service is sent. Default: all."),
	)
}

func rule(more ...member) *schema {
	return object(slices.Concat([]member{
		may("id", label(), "The rule's own name, which goes into decisions."),
		may("reason", text(), "What the agent and the log are told."),
	}, matchers(), more)...)
}

func matchers() []member {
	var deeds []string
	for _, deed := range does.Deeds {
		deeds = append(deeds, string(deed))
	}
	return []member{
		may("tool", oneOrSome(text()), "Globs on the tool's name, ignoring case."),
		may("when", ref("when"), "Comparisons of arguments, or a CEL expression. A list means any of its entries."),
		may("origin", oneOrSome(origin()), "What prompted the call."),
		may("sendsTo", oneOrSome(text()), "Globs on its destinations, or external."),
		may("carrying", ref("findings"), "Categories or kinds of finding in the call."),
		may("escalatesTo", oneOrSome(text()), "The tool's class, or its name up to the first dot."),
		may("runs", oneOrSome(text()), "Patterns of shell commands, such as git push."),
		may("does", oneOrSome(enum(deeds...)), "What a shell command does. It needs edition: 2."),
		may("touches", oneOrSome(text()), "Patterns of paths, such as src/**."),
		may("context", oneOrSome(comparisons()), "Comparisons of the fields of the call's context. A list means any of its entries."),
		may("after", either(text(), some(text()), object(
			must("tool", oneOrSome(text()), "Globs on its tool."),
			may("succeeded", &schema{Type: "boolean", Const: new(any(true))}, "In an allow rule, its success must have been reported."),
		)), "Globs on the tool of an earlier call in the session."),
	}
}

func origin() *schema { return enum("user", "system", "untrusted_content") }

func findings() *schema {
	categories := []string{detect.Secret, detect.PII, detect.Code, detect.Injection}
	names := slices.Clone(categories)
	for _, category := range categories {
		names = append(names, detect.Kinds(category)...)
	}
	own := text()
	own.Description = "The name of one of the policy's own detectors."
	return oneOrSome(&schema{AnyOf: []*schema{enum(names...), own}})
}

func comparisons() *schema {
	operators := object(
		may("eq", scalars(), "Equal to this."),
		may("ne", scalars(), "Not equal to this."),
		may("gt", of("number"), "Greater than this."),
		may("gte", of("number"), "At least this."),
		may("lt", of("number"), "Less than this."),
		may("lte", of("number"), "At most this."),
		may("in", some(scalar()), "One of these."),
		may("notIn", some(scalar()), "None of these."),
		may("startsWith", text(), "A string that starts with this."),
		may("matches", text(), "A string that this unanchored RE2 pattern matches."),
		may("exists", of("boolean"), "Whether the value is there. A null is."),
	)
	return &schema{Type: "object", AdditionalProperties: either(of("string", "number", "boolean"), operators)}
}
