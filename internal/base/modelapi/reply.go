package modelapi

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A stream makes one for the client out of the provider's, of which there are several if the model is asked again.
type stream interface {
	// take returns what may go to the client at once, which has nothing of a call. It says whether the answer has ended.
	// spent is the usage of earlier answers.
	take(event, spent jsonv.Value) (pass []jsonv.Value, ended bool, err error)
	// gather returns the answer in its whole form, and makes ready for another. It returns the zero Value if the answer is unfinished.
	gather() jsonv.Value
	// finish returns the client's last events, given an answer and what deliver has made of it.
	finish(a *Answer, delivered jsonv.Value) []jsonv.Value
	// fail returns the event for an error's body.
	fail(body jsonv.Value) jsonv.Value
}

// ErrRelayed says that the provider ended its stream with an error, which is among what goes to the client.
var ErrRelayed = errors.New("the provider's stream ended in an error")

// A Reply is what a client gets for one request.
type Reply struct {
	request *Request
	// stream is nil until an event is taken.
	stream stream
	// spent adds up the usage of answers.
	spent   jsonv.Value
	answers []*Answer
}

// Reply starts the reply to a request.
func (r *Request) Reply() *Reply { return &Reply{request: r} }

// Take takes the data of an event in the provider's stream, and returns what may go to the client at once.
func (r *Reply) Take(data []byte) (out []byte, ended bool, err error) {
	if r.stream == nil {
		r.stream = r.request.Format.newStream()
	}
	if string(data) == "[DONE]" {
		return nil, true, nil
	}
	event, err := parseAnswer(data)
	if err != nil {
		return nil, false, fmt.Errorf("an event in the provider's stream: %w", err)
	}
	pass, ended, err := r.stream.take(event, r.spent)
	return r.frame(pass...), ended, err
}

// frame writes events anew, so that a client cannot find in them what was not read here.
func (r *Reply) frame(events ...jsonv.Value) (out []byte) {
	for _, event := range events {
		if kind := typeOf(event); r.request.Format.names().namesEvents && kind != "" && !strings.ContainsAny(kind, "\r\n") {
			out = fmt.Appendf(out, "event: %s\n", kind)
		}
		out = fmt.Appendf(out, "data: %s\n\n", event.Literal())
	}
	return out
}

// Streamed returns the answer whose events have been taken.
func (r *Reply) Streamed() (*Answer, error) {
	if r.stream != nil {
		if body := r.stream.gather(); given(body) {
			return r.answer(body, nil)
		}
	}
	return nil, errors.New("the provider's stream ended before its answer did")
}

// Whole reads an answer that was not streamed.
func (r *Reply) Whole(text []byte) (*Answer, error) {
	body, err := parseAnswer(text)
	if err == nil && body.Kind != jsonv.Object {
		err = errors.New("it is not a JSON object")
	}
	if err != nil {
		return nil, fmt.Errorf("the provider's answer: %w", err)
	}
	return r.answer(body, text)
}

func (r *Reply) answer(body jsonv.Value, text []byte) (*Answer, error) {
	f := r.request.Format
	choices, err := f.choices(body)
	if err != nil {
		return nil, err
	}
	if r.request.runsScripts() {
		for _, call := range choices[0].Calls {
			call.Item, call.scripted = unwrapped(call.Item)
		}
	}
	a := &Answer{ID: body.Get(f.names().id).Text, Choices: choices, Tokens: tokens(f, body), body: body, text: text}
	r.spent, r.answers = sum(r.spent, body.Get(f.names().usage)), append(r.answers, a)
	return a, nil
}

// Finish returns the body for the client, or the end of its stream, once the last answer's calls have been judged.
func (r *Reply) Finish() []byte {
	f, a := r.request.Format, r.answers[len(r.answers)-1]
	changed := func(c *Choice) bool {
		return slices.ContainsFunc(c.Calls, func(call *Call) bool { return call.masked || call.Refusal != "" })
	}
	if r.stream == nil && len(r.answers) == 1 && !slices.ContainsFunc(a.Choices, changed) {
		return a.text
	}
	delivered := f.deliver(a).With(f.names().usage, r.spent)
	if r.stream == nil {
		return delivered.Literal()
	}
	if r.request.hidesUsage {
		delivered = without(delivered, f.names().usage)
	}
	out := r.frame(r.stream.finish(a, delivered)...)
	if f == Chat {
		out = append(out, "data: [DONE]\n\n"...)
	}
	return out
}

// Fail returns the end of a stream that cannot go on.
func (r *Reply) Fail(code, message string) []byte {
	f := r.request.Format
	body := f.Error(http.StatusBadGateway, code, message)
	if f == Gemini { // Some of its clients look for an error in an event, and others for one that is no event.
		return append(r.frame(body), body.Literal()...)
	}
	if r.stream == nil {
		r.stream = f.newStream()
	}
	return r.frame(r.stream.fail(body))
}

// Ping returns what keeps a stream alive, and means nothing to its client.
func (r *Reply) Ping() []byte {
	switch r.request.Format {
	case Messages:
		return r.frame(typed("ping"))
	case Gemini: // Its clients read no comments.
		return []byte("\n")
	}
	return []byte(":\n\n")
}

// ID is the one by which the client knows the reply. A stream has named its first answer's before the rest is known.
func (r *Reply) ID() string {
	if r.stream != nil {
		return r.answers[0].ID
	}
	return r.answers[len(r.answers)-1].ID
}

// Turn returns the items that the client has been given if it takes one of the last answer's choices.
func (r *Reply) Turn(c *Choice) (items []Item) {
	for _, a := range r.answers[:len(r.answers)-1] {
		if r.stream != nil {
			items = append(items, a.Choices[0].Items...)
		}
	}
	items = append(items, c.Items...)
	if c.Note != "" {
		note := spoke(c.Note)
		note.Alias = noteID(c.Note)
		items = append(items, note)
	}
	for _, call := range c.Calls {
		if call.Refusal == "" {
			items = append(items, call.Item)
		}
	}
	return items
}

// Broken returns the items that the client has of a stream that did not end, if its format's clients keep those.
// It returns none if a tool that the provider runs is among them, since that one's result has not been reported.
func (r *Reply) Broken() (items []Item) {
	switch s := r.stream.(type) {
	case *responsesStream:
		for _, item := range s.output {
			it, _ := responsesOutput(item)
			items = append(items, it)
		}
	case *messagesStream:
		for _, a := range r.answers {
			items = append(items, a.Choices[0].Items...)
		}
		for _, b := range s.blocks {
			if it, _ := messagesBlock(b.whole()); it.Kind != Called {
				items = append(items, it)
			}
		}
	}
	if slices.ContainsFunc(items, func(it Item) bool { return it.Kind != Spoke }) {
		return nil
	}
	return items
}

// Detour returns how that turn went for the model, or nil if the client has it as it was.
func (r *Reply) Detour(c *Choice) *Detour {
	first := slices.IndexFunc(c.parts, func(p part) bool { return p.call != nil })
	reordered := r.stream != nil && first >= 0 && len(c.parts)-first > len(c.Calls) // A stream's calls come last.
	if len(r.answers) == 1 && c.Note == "" && !reordered {
		return nil
	}
	f, last := r.request.Format, r.answers[len(r.answers)-1]
	d := &Detour{format: f, id: last.ID, owed: c.Calls, kept: c.Calls}
	for _, a := range r.answers[:len(r.answers)-1] {
		d.messages = slices.Concat(d.messages, f.turn(a.Choices[0]), f.refuse(a.Choices[0].Calls, nil))
	}
	d.messages = append(d.messages, f.turn(c)...)
	if c.Refused() {
		d.messages, d.owed = append(slices.Concat(d.messages, f.refuse(c.Calls, nil)), f.say(c.Note)), nil
	}
	return d
}
