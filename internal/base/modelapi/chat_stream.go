package modelapi

import (
	"cmp"
	"errors"
	"slices"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A chatStream holds back calls, each choice's finish and the usage.
type chatStream struct {
	// id is the first chunk's, and spoke has the choices that the client has been sent text for.
	id    jsonv.Value
	spoke map[string]bool
	// chunk has the latest of each member of a chunk, but for choices.
	chunk   jsonv.Value
	choices []*chatChoice
	// usageApart says that the usage came in a chunk with no choice.
	usageApart bool
}

type chatChoice struct {
	index   string
	message pieces
	calls   []*chatCallPieces
	// finish is the choice that ended it.
	finish jsonv.Value
}

// chatCallPieces has a call's own members, and apart from them those of its function or its custom tool.
type chatCallPieces struct {
	index, key string
	call       jsonv.Value
	inner      pieces
}

func (chat) newStream() stream { return &chatStream{spoke: map[string]bool{}} }

// maxChoices bounds the searches through an answer's choices and calls.
const maxChoices = 1024

var errTooMany = errors.New("the answer has more than 1024 choices or calls")

func (s *chatStream) take(chunk, _ jsonv.Value) (pass []jsonv.Value, ended bool, err error) {
	if given(chunk.Get("error")) {
		return []jsonv.Value{without(chunk, "choices")}, true, ErrRelayed
	}
	if chunk.Get("id").Text != "" {
		s.id = cmp.Or(s.id, chunk.Get("id"))
		chunk = chunk.With("id", s.id)
	}
	s.chunk = overlay(s.chunk, without(chunk, "choices"))
	hadChoices := len(chunk.Get("choices").Items()) > 0
	if given(chunk.Get("usage")) {
		s.usageApart = !hadChoices
	}
	passed := edit(without(chunk, "usage"), "choices", func(choice jsonv.Value) jsonv.Value {
		choice, bad := s.takeChoice(choice)
		err = cmp.Or(err, bad)
		return choice
	})
	if err != nil || len(passed.Get("choices").Items()) == 0 && (hadChoices || given(chunk.Get("usage"))) {
		return nil, false, err
	}
	return []jsonv.Value{passed}, false, nil
}

// takeChoice returns what may pass of a chunk's choice, if anything may.
func (s *chatStream) takeChoice(choice jsonv.Value) (none jsonv.Value, _ error) {
	index, delta := cmp.Or(choice.Get("index").Text, "0"), choice.Get("delta")
	at := slices.IndexFunc(s.choices, func(c *chatChoice) bool { return c.index == index })
	if at < 0 {
		at, s.choices = len(s.choices), append(s.choices, &chatChoice{index: index})
	}
	c, calls := s.choices[at], chatCalls(delta)
	for _, call := range calls {
		c.addCall(call)
	}
	switch err := checkChatContent(delta); {
	case err != nil:
		return none, err
	case chatCalls(choice.Get("message")) != nil:
		return none, unknownPart("message")
	case len(s.choices) > maxChoices || len(c.calls) > maxChoices:
		return none, errTooMany
	}
	delta = without(delta, "tool_calls", legacyCall)
	for i, key := range delta.Keys() {
		if key != "role" {
			c.message.add(key, delta.Items()[i])
		}
	}
	s.spoke[index] = s.spoke[index] || textOf(delta.Get("content")) != ""
	finished := given(choice.Get("finish_reason")) && choice.Get("finish_reason").Text != ""
	if finished {
		c.finish = without(choice, "delta", "logprobs")
		choice = choice.With("finish_reason", literal("null"))
	}
	if calls != nil { // They would spell the call.
		choice = without(choice, "logprobs")
	}
	if (finished || calls != nil) && !slices.ContainsFunc(delta.Items(), given) {
		return none, nil
	}
	return choice.With("delta", delta), nil
}

func (c *chatChoice) addCall(piece jsonv.Value) {
	key := "function"
	if given(piece.Get("custom")) {
		key = "custom"
	}
	index, id, inner := piece.Get("index").Text, piece.Get("id"), piece.Get(key)
	var call *chatCallPieces
	for _, other := range c.calls {
		if other.index == index {
			call = other
		}
	}
	// Some servers give every call the same index, or none.
	named := inner.Get("name").Kind == jsonv.String && inner.Get("name").Text != ""
	if call == nil || named && id.Kind == jsonv.String && id.Text != "" && given(call.call.Get("id")) && id != call.call.Get("id") {
		call = &chatCallPieces{index: index}
		c.calls = append(c.calls, call)
	}
	call.call = overlay(without(piece, "index", key), call.call)
	if given(inner) {
		call.key = key
	}
	for i, name := range inner.Keys() {
		if name != "name" || inner.Items()[i] != call.inner.start.Get(name) { // Some repeat the name in each piece.
			call.inner.add(name, inner.Items()[i])
		}
	}
}

func (s *chatStream) gather() jsonv.Value {
	var choices []jsonv.Value
	for _, c := range s.choices {
		if !given(c.finish) {
			return jsonv.Value{}
		}
		var calls []jsonv.Value
		for _, call := range c.calls {
			calls = append(calls, call.call.With(call.key, call.inner.whole()))
		}
		choices = append(choices, c.finish.With("message", withChatCalls(c.message.whole().With("role", str("assistant")), calls)))
	}
	if choices == nil {
		return jsonv.Value{}
	}
	body := s.chunk.With("choices", list(choices...))
	s.chunk, s.choices = jsonv.Value{}, nil
	return body
}

func (s *chatStream) finish(a *Answer, delivered jsonv.Value) (chunks []jsonv.Value) {
	send := func(choice jsonv.Value) {
		chunks = append(chunks, without(delivered, "usage").With("choices", list(choice)))
	}
	for i, c := range a.Choices {
		index := cmp.Or(c.whole.Get("index"), number(0))
		piece := literal(`{"finish_reason":null}`).With("index", index)
		if note := c.Note; note != "" {
			if s.spoke[index.Text] {
				note = "\n\n" + note
			}
			send(piece.With("delta", jsonv.Value{}.With("content", str(note))))
		}
		for n, call := range c.released() {
			send(piece.With("delta", withChatCalls(literal("{}"), []jsonv.Value{call.With("index", number(n))})))
		}
		send(without(delivered.Get("choices").Items()[i], "message").With("delta", literal("{}")))
	}
	switch usage := delivered.Get("usage"); {
	case given(usage) && s.usageApart:
		chunks = append(chunks, delivered.With("choices", list()))
	case given(usage):
		chunks[len(chunks)-1] = chunks[len(chunks)-1].With("usage", usage)
	}
	return chunks
}

func (*chatStream) fail(body jsonv.Value) jsonv.Value { return body }
