package editor

import (
	"math"

	"github.com/bridle/bridle/internal/tasks/spec"
)

// harness serves overlays too. So it requires no key that an overlay may leave to the spec,
// and its sections may be left empty.
func harness() *schema {
	s := file("Bridle task spec, or an overlay of one",
		may("apiVersion", enum("bridle/v1", "harnessweaver/v1"), "The version of this format. Required in a spec."),
		may("kind", enum("Harness"), "Required in a spec."),
		may("metadata", section(
			may("name", text(), "The agent that runs are logged and frozen under. Required."),
			may("owner", text(), "Who looks after it."),
			may("description", text(), "What it is for."),
		), "Names the spec. Required in one."),
		may("models", orNull(models()), "The provider and its settings. Required in a spec."),
		may("tasks", mapOf(section(
			may("prompt", text(), "A file in prompts/, as in expense@1. Required."),
			may("input", text(), "str for text (the default), a JSON Schema file, or the name of a schema or a Go type."),
			may("output", text(), "As for input."),
			may("model", text(), "A model or an alias. Default: models.default."),
			may("budget", ref("budget"), "Limits on one run. The tighter of these and budgets.per_run apply."),
			may("agents", list(label()), "The agents that may run it on a server, by name or glob."),
			may("version", label(), "Default: the prompt's."),
			may("description", text(), "What it is for."),
			may("runner", enum("direct"), "How it is run."),
		)), "Typed questions, by name."),
		may("validation", section(
			may("max_repairs", integer(0, 100), "How many times a wrong answer is sent back. Default: 1."),
			may("on_failure", enum("block", "escalate"), "What happens when the repairs are used up. Default: block."),
			may("approver", text(), "The role that may answer an escalated run. Default: any person."),
			may("rules", list(object(
				must("id", label(), "The rule's own name."),
				may("when", text(), "CEL over output, input and task that is true of a wrong answer. Required."),
				may("message", text(), "Tells the model what to mend. Required."),
			)), "Checks on every task's answer."),
		), "What makes an answer wrong, and what happens then."),
		may("budgets", section(may("per_run", ref("budget"), "Limits on one run, over all its repairs.")), "Limits on every task."),
		may("guardrails", section(
			may("input", list(ref("guardrail")), "Those on the input."),
			may("output", list(ref("guardrail")), "Those on the answer."),
		), "Detectors, and what to do with their findings."),
	)
	s.Definitions = map[string]*schema{
		"reply": reply(),
		"budget": section(
			may("max_usd", amount(), "Dollars. It needs the model's price."),
			may("max_tokens", &schema{Type: "integer", Minimum: new(0.0)}, "Tokens, in and out."),
			may("max_model_calls", &schema{Type: "integer", Minimum: new(0.0)}, "Calls to the model."),
			may("deadline", label(), "Seconds, or a length of time such as 2m."),
		),
		"guardrail": object(
			must("id", label(), "The guardrail's own name."),
			may("use", enum("pii.regex", "secrets.scan", "injection.heuristic"), "The detector. Required."),
			may("action", enum("redact", "repair", "escalate", "block", "log_only"),
				"redact is not for injections, and repair is for output. Required."),
		),
	}
	return s
}

func section(members ...member) *schema { return orNull(object(members...)) }

func models() *schema {
	return object(
		may("provider", enum(spec.Providers...), "The API that the service speaks, or a script for tests. Required."),
		may("default", orNull(text()), "The model of tasks that name none."),
		may("aliases", mapOf(text()), "Models, by short names."),
		may("prices", mapOf(section(
			may("input_per_mtok", amount(), "Dollars for a million tokens in. Required."),
			may("output_per_mtok", amount(), "Dollars for a million tokens out. Required."),
		)), "Prices, by model."),
		may("base_url", orNull(text()), "The service's address, such as http://localhost:11434/v1."),
		may("api_key_env", orNull(text()), "The name of the variable that holds its key."),
		may("timeout", orNull(label()), "For each attempt. Default: 2m."),
		may("max_retries", orNull(integer(0, 10)), "After a failed connection, 408, 429 or 5xx. Default: 2."),
		may("max_output_tokens", orNull(integer(1, math.MaxInt32)), "The longest answer to ask for."),
		may("token_limit_field", orNull(enum("max_completion_tokens", "max_tokens")), "The field that carries it. Ollama takes max_tokens."),
		may("schema_mode", orNull(enum("json_schema", "json_object", "prompt")),
			"What the service is sent besides the prompt: the schema (default), a request for any JSON object, or nothing."),
		may("rules", list(object(
			may("contains", text(), "Text in the last message, ignoring case."),
			may("matches", text(), "An RE2 pattern on it."),
			may("times", integer(0, math.MaxInt32), "The most uses in a run."),
			must("reply", ref("reply"), "The answer."),
		)), "A script's rules, tried in order."),
		may("replies", list(ref("reply")), "A script's answers when no rule matches, in turn. The last repeats."),
	)
}

func reply() *schema {
	return object(
		may("output", of("object", "array", "string", "number", "boolean", "null"),
			"The answer as a value. Give one of output, text, refusal and fail."),
		may("text", text(), "The answer as text."),
		may("refusal", text(), "The model refuses, in these words."),
		may("fail", label(), "The provider fails, with this message."),
		may("usage", object(
			may("input_tokens", integer(0, math.MaxInt32), "Tokens in."),
			may("output_tokens", integer(0, math.MaxInt32), "Tokens out."),
		), "What the reply is charged."),
		may("finish_reason", enum("stop", "length", "content_filter", "tool_calls"),
			"length is an answer cut short, and content_filter a refusal."),
	)
}
