package modelapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A responsesStream holds back calls and the response's end. It numbers the client's items and events anew, and keeps
// to the first answer's id, since clients check all three.
type responsesStream struct {
	// created is the response as the client was first told of it.
	created jsonv.Value
	events  int
	// output has the items that the client has been sent.
	output []jsonv.Value

	items   []*streamedItem
	byIndex map[string]*streamedItem
	// end is the event that ended this answer.
	end  jsonv.Value
	done bool
	// again says that an earlier answer has been gathered.
	again bool
}

type streamedItem struct {
	value jsonv.Value
	// index is the client's, or -1 while the item is held back.
	index int
	done  bool
}

func (responses) newStream() stream { return &responsesStream{byIndex: map[string]*streamedItem{}} }

func (s *responsesStream) take(event, _ jsonv.Value) (pass []jsonv.Value, ended bool, err error) {
	switch kind := typeOf(event); {
	case kind == "error" || kind == "response.failed" || given(event.Get("error")):
		return s.numbered(s.withOutput(without(event, "item"))), true, ErrRelayed
	case kind == "response.completed" || kind == "response.incomplete":
		pass, err = s.complete(event)
		return s.numbered(pass...), true, err
	case kind == "response.output_item.added" || kind == "response.output_item.done":
		pass, err = s.takeItem(event)
	case given(event.Get("item")):
		err = unknownPart(kind)
	case given(event.Get("response")):
		s.created = cmp.Or(s.created, event.Get("response"))
		if !s.again {
			pass = []jsonv.Value{s.withOutput(event)}
		}
	case strings.Contains(kind, "function_call") || strings.Contains(kind, "custom_tool_call"):
	case given(event.Get("output_index")):
		if it := s.byIndex[event.Get("output_index").Text]; it == nil {
			err = errOutOfOrder
		} else if it.index >= 0 {
			pass = []jsonv.Value{event.With("output_index", number(it.index))}
		}
	default:
		pass = []jsonv.Value{event}
	}
	return s.numbered(pass...), false, err
}

func (s *responsesStream) numbered(events ...jsonv.Value) []jsonv.Value {
	for i, event := range events {
		events[i] = event.With("sequence_number", number(s.events))
		s.events++
	}
	return events
}

// withOutput gives an event's response the id and the items that the client knows.
func (s *responsesStream) withOutput(event jsonv.Value) jsonv.Value {
	response := event.Get("response")
	if !given(response) {
		return event
	}
	response = response.With("id", cmp.Or(s.created.Get("id"), response.Get("id")))
	return event.With("response", response.With("output", list(slices.Clone(s.output)...)))
}

func (s *responsesStream) takeItem(event jsonv.Value) (pass []jsonv.Value, _ error) {
	item, done := event.Get("item"), typeOf(event) == "response.output_item.done"
	read, known := responsesOutput(item)
	if !known {
		return nil, unknownPart(typeOf(item))
	}
	index := cmp.Or(event.Get("output_index"), item.Get("id")).Text
	it := s.byIndex[index]
	if it == nil || it.done {
		it = &streamedItem{index: -1}
		s.items, s.byIndex[index] = append(s.items, it), it
	}
	it.value, it.done = item, done
	// Who runs a shell's call is not known until it is done.
	if _, mayBeCall := argsAt[typeOf(item)]; read.Kind == Called || mayBeCall && !done {
		if it.index >= 0 {
			return nil, errOutOfOrder
		}
		return nil, nil
	}
	if it.index < 0 {
		it.index, s.output = len(s.output), append(s.output, item)
		if done {
			pass = append(pass, itemEvent("added", it.index, item))
		}
	}
	s.output[it.index] = item
	return append(pass, event.With("output_index", number(it.index))), nil
}

func itemEvent(stage string, index int, item jsonv.Value) jsonv.Value {
	return typed("response.output_item."+stage).With("output_index", number(index)).With("item", item)
}

// complete takes the items that no event has finished from the response itself.
func (s *responsesStream) complete(event jsonv.Value) (pass []jsonv.Value, _ error) {
	s.end, s.done = event, true
	for i, item := range event.Get("response").Get("output").Items() {
		if i < len(s.items) && s.items[i].done {
			continue
		}
		finished, err := s.takeItem(itemEvent("done", i, item))
		if err != nil {
			return nil, err
		}
		pass = append(pass, finished...)
	}
	return pass, nil
}

func (s *responsesStream) gather() jsonv.Value {
	if !s.done {
		return jsonv.Value{}
	}
	var output []jsonv.Value
	for _, it := range s.items {
		if !it.done {
			it.value = it.value.With("status", str("incomplete"))
		}
		output = append(output, it.value)
	}
	s.done, s.again, s.items, s.byIndex = false, true, nil, map[string]*streamedItem{}
	response := s.end.Get("response").With("output", list(output...))
	s.created = cmp.Or(s.created, response)
	return response.With("status", str(strings.TrimPrefix(typeOf(s.end), "response.")))
}

func (s *responsesStream) finish(a *Answer, delivered jsonv.Value) (events []jsonv.Value) {
	// send streams an item from an empty form, through events that have all of it.
	send := func(item, empty jsonv.Value, between ...jsonv.Value) {
		index := len(s.output)
		s.output, events = append(s.output, item), append(events, itemEvent("added", index, empty))
		for _, event := range between {
			events = append(events, event.With("item_id", item.Get("id")).With("output_index", number(index)))
		}
		events = append(events, itemEvent("done", index, item))
	}
	c := a.Choices[0]
	if note := str(c.Note); c.Note != "" {
		inPart := func(kind string) jsonv.Value { return typed("response."+kind).With("content_index", number(0)) }
		send(noteItem(c.Note), noteItem(c.Note).With("content", list()).With("status", str("in_progress")),
			inPart("content_part.added").With("part", outputText("")),
			inPart("output_text.delta").With("delta", note).With("logprobs", list()),
			inPart("output_text.done").With("text", note).With("logprobs", list()),
			inPart("content_part.done").With("part", outputText(c.Note)))
	}
	for _, call := range c.released() {
		kind, key := typeOf(call), argsAt[typeOf(call)]
		if kind != "function_call" && kind != "custom_tool_call" {
			send(call, call)
			continue
		}
		name := "response." + kind + "_" + key
		send(call, call.With(key, str("")).With("status", str("in_progress")),
			typed(name+".delta").With("delta", call.Get(key)), typed(name+".done").With(key, call.Get(key)).With("name", call.Get("name")))
	}
	return s.numbered(append(events, s.withOutput(s.end.With("response", delivered)))...)
}

func (s *responsesStream) fail(body jsonv.Value) jsonv.Value {
	// Some clients look for an error in the event, and others in its response.
	response := s.created.With("status", str("failed")).With("error", body.Get("error"))
	return s.numbered(s.withOutput(typed("response.failed").With("response", response).With("error", body.Get("error"))))[0]
}
