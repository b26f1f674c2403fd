package editor

func actionPolicy() *schema {
	s := file("Bridle action policy",
		must("policyId", text(), "The name that tools and connectors are bound to."),
		must("policyVersion", text(), "Each change is a new version."),
		must("schemaVersion", enum("1.0.0"), "The version of this format."),
		may("description", text(), "What it is for. Agents are shown it."),
		may("signalsSchema", mapOf(text()), "The type of each signal, such as number. Requests are not checked against it."),
		may("boundSignals", mapOf(text()), "Signals that are copies of target, or of a path such as parameters.amount."),
		may("approvalSignals", mapOf(object(
			must("resourceId", text(), "What is approved: target, or a path into parameters."),
			may("value", text(), "The path into parameters of the amount."),
			may("artifact", text(), "The signal that carries an approval signed ahead. Default: approvalArtifact."),
			may("approver", text(), "The role that must sign. Default: any person."),
		)), "Signals that are true with a person's signature alone."),
		may("unboundSignalReasons", mapOf(text()), "Signals that are the caller's word, each with why that will do."),
		must("rules", some(object(
			must("id", text(), "The rule's own name."),
			may("description", text(), "What it is for."),
			must("condition", ref("condition"), "Exactly one of fact, all, any and always."),
			must("outcome", object(
				must("action", enum("approve", "reject"), "To approve, the condition must require an approval signal with is_true."),
				must("reason", text(), "What the agent and the log are told."),
			), "What the rule decides."),
		)), "The first that matches decides. If none does, the request is refused."),
	)
	s.Definitions = map[string]*schema{"condition": object(
		may("fact", text(), "The signal to compare."),
		may("operator", enum("eq", "neq", "gt", "gte", "lt", "lte", "between", "in", "not_in",
			"contains", "not_contains", "contains_all", "contains_any", "starts_with", "ends_with", "matches",
			"exists", "not_exists", "is_null", "is_not_null", "is_true", "is_false",
			"length_eq", "length_gt", "length_gte", "length_lt", "length_lte"), "How to compare it."),
		may("value", scalars(), "What to compare it with. exists, not_exists and the is_ operators take none."),
		may("all", some(ref("condition")), "True if each of these is."),
		may("any", some(ref("condition")), "True if one of these is."),
		may("always", &schema{Type: "boolean", Enum: []any{true}}, "Matches every request."),
	)}
	return s
}

func connector() *schema {
	return file("Bridle connector",
		must("action", text(), "The name that agents ask for."),
		must("url", text(), "Where released actions are sent: https://, or http:// on loopback."),
		must("policy", text(), "The action policy that decides them."),
		may("timeout", text(), "How long to wait for an answer, up to 1m. Default: 30s."),
		may("description", text(), "What it is for."),
	)
}

func person() *schema {
	return file("Bridle person",
		must("person", text(), "The person's name."),
		may("roles", list(text()), "Roles to add: those that hold rules name, or admin."),
		may("sshKeys", list(text()), "Public keys to add, each as in a .pub file."),
		may("sha256", text(), "The hash of an API key to add, in lower-case hex."),
		may("keyExpires", text(), "When that key stops working, such as 2031-03-31T09:00:00Z."),
	)
}
