package modelapi

import (
	"errors"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A messagesStream holds back calls and the message's end. It numbers the client's blocks anew, so that they have no gaps.
type messagesStream struct {
	started bool
	sent    int

	// message is the start of this answer, and end its message_delta.
	message, end jsonv.Value
	stopped      bool
	blocks       []*streamedBlock
	byIndex      map[string]*streamedBlock
}

type streamedBlock struct {
	pieces
	// index is the client's. It is the zero Value for a call.
	index  jsonv.Value
	closed bool
}

func (messages) newStream() stream { return &messagesStream{byIndex: map[string]*streamedBlock{}} }

var errOutOfOrder = errors.New("the provider's stream has an event for a part that is not open")

func (s *messagesStream) take(event, _ jsonv.Value) (pass []jsonv.Value, ended bool, err error) {
	switch kind := typeOf(event); {
	case kind == "error" || given(event.Get("error")):
		return []jsonv.Value{event.With("type", str("error"))}, true, ErrRelayed
	case kind == "message_start":
		return s.start(event)
	case kind == "message_delta":
		s.message = overlay(s.message, without(event.Get("delta"), "content"))
		s.message, s.end = s.message.With("usage", overlay(s.message.Get("usage"), event.Get("usage"))), event
		return nil, false, nil
	case kind == "message_stop":
		s.stopped = true
		return nil, true, nil
	case kind == "content_block_start":
		pass, err = s.open(event)
	case given(event.Get("index")):
		pass, err = s.extend(event)
	case given(event.Get("content_block")) || given(event.Get("message")) || given(event.Get("delta")):
		err = unknownPart(kind)
	default:
		pass = []jsonv.Value{event}
	}
	return pass, false, err
}

// start takes any blocks that a message begins with as if each had been streamed.
func (s *messagesStream) start(event jsonv.Value) (pass []jsonv.Value, ended bool, err error) {
	s.message = event.Get("message")
	if !s.started {
		pass = append(pass, event.With("message", s.message.With("content", list()).With("stop_reason", literal("null"))))
	}
	s.started = true
	for i, block := range s.message.Get("content").Items() {
		opened, err := s.open(typed("content_block_start").With("index", number(i)).With("content_block", block))
		if err != nil {
			return nil, false, err
		}
		closed, _ := s.extend(typed("content_block_stop").With("index", number(i))) // It is open.
		pass = append(append(pass, opened...), closed...)
	}
	return pass, false, nil
}

func (s *messagesStream) open(event jsonv.Value) ([]jsonv.Value, error) {
	b := &streamedBlock{pieces: pieces{start: event.Get("content_block")}}
	it, known := messagesBlock(b.start)
	if !known {
		return nil, unknownPart(typeOf(b.start))
	}
	s.blocks, s.byIndex[event.Get("index").Text] = append(s.blocks, b), b
	if it.Kind == Called {
		return nil, nil
	}
	b.index = number(s.sent)
	s.sent++
	return []jsonv.Value{event.With("index", b.index)}, nil
}

func (s *messagesStream) extend(event jsonv.Value) ([]jsonv.Value, error) {
	b, delta := s.byIndex[event.Get("index").Text], event.Get("delta")
	if b == nil || b.closed {
		return nil, errOutOfOrder
	}
	for _, key := range []string{"text", "thinking", "signature", "content", "encrypted_content"} {
		b.add(key, delta.Get(key))
	}
	b.add(streamedInput, delta.Get("partial_json"))
	if citation := delta.Get("citation"); given(citation) {
		b.add("citations", list(citation))
	}
	b.closed = typeOf(event) == "content_block_stop"
	b.add("incomplete", event.Get("incomplete"))
	if !given(b.index) {
		return nil, nil
	}
	return []jsonv.Value{event.With("index", b.index)}, nil
}

func (s *messagesStream) gather() jsonv.Value {
	if !s.stopped {
		return jsonv.Value{}
	}
	var content []jsonv.Value
	for _, b := range s.blocks {
		if !b.closed {
			b.add("incomplete", jsonv.NewBool(true))
		}
		content = append(content, b.whole())
	}
	s.stopped, s.blocks, s.byIndex = false, nil, map[string]*streamedBlock{}
	return s.message.With("content", list(content...))
}

func (s *messagesStream) finish(a *Answer, delivered jsonv.Value) (events []jsonv.Value) {
	send := func(start, delta jsonv.Value) {
		index := number(s.sent)
		s.sent++
		events = append(events, typed("content_block_start").With("index", index).With("content_block", start),
			typed("content_block_delta").With("index", index).With("delta", delta), typed("content_block_stop").With("index", index))
	}
	c := a.Choices[0]
	if c.Note != "" {
		send(textBlock(""), typed("text_delta").With("text", str(c.Note)))
	}
	for _, call := range c.released() {
		send(call.With("input", literal("{}")), typed("input_json_delta").With("partial_json", str(string(call.Get("input").Literal()))))
	}
	end := s.end.With("type", str("message_delta")).With("usage", delivered.Get("usage"))
	end = end.With("delta", without(end.Get("delta"), "content").With("stop_reason", delivered.Get("stop_reason")))
	return append(events, end, typed("message_stop"))
}

func (*messagesStream) fail(body jsonv.Value) jsonv.Value { return body }
