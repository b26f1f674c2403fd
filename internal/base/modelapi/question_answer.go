package modelapi

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// Words are a model's answer to a Question.
type Words struct {
	// Text has none of its thoughts.
	Text               string
	Refused, Truncated bool
	// Input and Output count tokens. Output has all that the provider does not count as input, thoughts too.
	Input, Output int64
}

// ErrBrokeOff says that a provider failed in the middle of an answer. Asking again may help.
var ErrBrokeOff = errors.New("it broke off its answer")

// lenient parses an answer, with whatever is not valid text in it replaced.
func lenient(text jsontext.Value) jsonv.Value {
	if text.Format(jsontext.AllowInvalidUTF8(true)) != nil {
		return jsonv.Value{}
	}
	v, _ := parse(text) // What cannot be read is no answer.
	return v
}

// Filtered reports whether an error's body says that a content filter or a usage policy refused, as Azure's does.
func Filtered(text []byte) bool { return isFiltered(lenient(text).Get("error")) }

func isFiltered(e jsonv.Value) bool {
	says := func(words string) bool { return strings.Contains(e.Get("message").Text, words) }
	inner := cmp.Or(e.Get("innererror"), e.Get("inner_error")).Get("code").Text
	code := e.Get("code").Text
	return oneOf(code, "content_filter", "content_policy_violation", "bio_policy", "cyber_policy", "misalignment_policy_violation") ||
		inner == "ResponsibleAIPolicyViolation" || code == "invalid_prompt" && says("usage polic") ||
		says("ContentPolicyViolationError") || says("content filtering policy") // LiteLLM's words, and Anthropic's.
}

// Read reads the body of a success. Its errors read well after the provider's name.
func (q Question) Read(text []byte) (w Words, err error) {
	body := lenient(text)
	switch q.Format {
	case Chat:
		w, err = chatWords(body)
	case Responses:
		w, err = responsesWords(body)
	case Messages:
		w, err = messagesWords(body)
	case Gemini:
		w, err = geminiWords(body)
	}
	switch e := body.Get("error"); { // Some fail with a status of 200, and give the true one as the code.
	case err != nil && isFiltered(e):
		w, err = Words{Refused: true}, nil
	case err != nil && (count(e.Get("code")) >= 500 || count(e.Get("code")) == 429):
		err = ErrBrokeOff
	}
	w.Input, w.Output = q.usage(body)
	return w, err
}

func (q Question) usage(body jsonv.Value) (input, output int64) {
	names := q.Format.names()
	usage := body.Get(names.usage)
	prompt := without(usage, names.total, "completion_tokens", "output_tokens", "candidatesTokenCount", "thoughtsTokenCount")
	input = tokens(q.Format, jsonv.Value{}.With(names.usage, prompt))
	output = tokens(q.Format, body) - input
	// Thoughts that outnumber the output cannot have been counted in it.
	details := cmp.Or(usage.Get("completion_tokens_details"), usage.Get("output_tokens_details"))
	if thoughts := count(details.Get("reasoning_tokens")); thoughts > output {
		output += thoughts
	}
	return input, output
}

// end reads the reason why a model stopped, and reports whether that is a refusal or a limit.
// Gateways pass on one format's reasons in another.
func (w *Words) end(reason string) (known bool) {
	reason = strings.ToLower(reason)
	refused := oneOf(strings.TrimPrefix(reason, "image_"), "content_filter", "content_filtered", "refusal", "guardrail_intervened",
		"sensitive", "safety", "recitation", "language", "blocklist", "prohibited_content", "spii", "model_armor", "escalation")
	w.Refused = w.Refused || refused
	w.Truncated = oneOf(reason, "length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "continuation")
	return refused || w.Truncated
}

// wordsOf joins the parts of some content that are the answer, and reports whether any is a refusal.
func wordsOf(content jsonv.Value) (text string, refused bool) {
	parts := slices.Clone(elements(content))
	refused = slices.ContainsFunc(parts, func(part jsonv.Value) bool { return typeOf(part) == "refusal" })
	isOther := func(part jsonv.Value) bool {
		return !oneOf(typeOf(part), "", "text", "output_text") || part.Get("thought").Text == "true"
	}
	return textOf(list(slices.DeleteFunc(parts, isOther)...)), refused
}

func chatWords(body jsonv.Value) (w Words, _ error) {
	choices := body.Get("choices").Items()
	if len(choices) == 0 {
		return w, errors.New("did not answer with a chat completion")
	}
	message, finish := choices[0].Get("message"), choices[0].Get("finish_reason").Text
	if oneOf(finish, "error", "abort", "network_error", "insufficient_system_resource") || given(choices[0].Get("error")) {
		// The text is whatever had been written by then.
		return w, ErrBrokeOff
	}
	w.Text, w.Refused = wordsOf(message.Get("content"))
	w.end(finish)
	refusal := message.Get("refusal")
	// Behind a gateway, a refusal may come as a plain stop with no content.
	w.Refused = w.Refused || given(refusal) && refusal.Text != "" || !given(message.Get("content")) && !w.Truncated
	return w, nil
}

func responsesWords(body jsonv.Value) (w Words, _ error) {
	if body.Get("output").Kind != jsonv.Array {
		return w, errors.New("did not answer with a response")
	}
	for _, item := range body.Get("output").Items() {
		if typeOf(item) == "message" && item.Get("phase").Text != "commentary" {
			text, refused := wordsOf(item.Get("content"))
			w.Text, w.Refused = w.Text+text, w.Refused || refused
		}
	}
	switch cmp.Or(body.Get("status").Text, "completed") {
	case "completed":
	case "incomplete":
		w.Refused = w.Refused || body.Get("incomplete_details").Get("reason").Text == "content_filter"
		w.Truncated = !w.Refused
	default:
		return w, ErrBrokeOff
	}
	return w, nil
}

func messagesWords(body jsonv.Value) (w Words, _ error) {
	if body.Get("content").Kind != jsonv.Array {
		return w, errors.New("did not answer with a message")
	}
	w.Text, _ = wordsOf(body.Get("content"))
	switch reason := body.Get("stop_reason").Text; {
	case reason == "schema_enforcement_failed": // The text is to be discarded, which leads to a repair.
		w.Text = ""
	case !oneOf(reason, "end_turn", "stop_sequence") && !w.end(reason):
		return w, ErrBrokeOff
	}
	return w, nil
}

func geminiWords(body jsonv.Value) (w Words, _ error) {
	candidates := body.Get("candidates").Items()
	if given(body.Get("promptFeedback").Get("blockReason")) {
		return Words{Refused: true}, nil
	} else if len(candidates) == 0 {
		return w, errors.New("did not answer with a candidate")
	}
	w.Text, _ = wordsOf(candidates[0].Get("content").Get("parts"))
	if reason := candidates[0].Get("finishReason").Text; reason != "STOP" && !w.end(reason) {
		return w, ErrBrokeOff
	}
	return w, nil
}
