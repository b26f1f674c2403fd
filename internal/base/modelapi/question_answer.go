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

// Filtered reports whether an error's body says that a content filter refused the prompt, as Azure's does.
func Filtered(text []byte) bool {
	e := lenient(text).Get("error")
	return oneOf(e.Get("code").Text, "content_filter", "content_policy_violation") ||
		e.Get("innererror").Get("code").Text == "ResponsibleAIPolicyViolation" ||
		strings.Contains(e.Get("message").Text, "ContentPolicyViolationError") // LiteLLM passes it on so.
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
	usage := q.Format.names().usage
	prompt := without(body.Get(usage), q.Format.names().total,
		"completion_tokens", "output_tokens", "candidatesTokenCount", "thoughtsTokenCount")
	w.Input = tokens(q.Format, jsonv.Value{}.With(usage, prompt))
	w.Output = tokens(q.Format, body) - w.Input
	return w, err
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
	if oneOf(finish, "error", "abort", "insufficient_system_resource") { // The text is whatever had been written by then.
		return w, ErrBrokeOff
	}
	w.Text, w.Refused = wordsOf(message.Get("content"))
	w.Truncated = oneOf(finish, "length", "model_length")
	refusal := message.Get("refusal")
	// Behind a gateway, a refusal may come as a plain stop with no content.
	w.Refused = w.Refused || given(refusal) && refusal.Text != "" || oneOf(finish, "content_filter", "refusal") ||
		!given(message.Get("content")) && !w.Truncated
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
	switch body.Get("stop_reason").Text {
	case "end_turn", "stop_sequence":
	case "refusal":
		w.Refused = true
	case "max_tokens", "model_context_window_exceeded":
		w.Truncated = true
	default:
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
	switch candidates[0].Get("finishReason").Text {
	case "STOP":
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "ESCALATION":
		w.Refused = true
	case "MAX_TOKENS", "CONTINUATION":
		w.Truncated = true
	default:
		return w, ErrBrokeOff
	}
	return w, nil
}
