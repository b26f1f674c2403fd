package modelapi

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// A Request is a client's, on its way to the provider.
type Request struct {
	Route
	// Items are those of its history, in order, as the client sent them.
	Items []Item
	// Tools are those that the client runs, each as MCP would list it: a name, a description and an inputSchema.
	Tools []jsonv.Value
	// Previous is the id of the answer that it continues, and Conversation that of a history which the provider keeps.
	Previous, Conversation string

	// text is nil once the request has been changed.
	text []byte
	// body lacks the changes to messages.
	body     jsonv.Value
	messages []jsonv.Value
	// within leads from body to the object that holds the history.
	within path
	// withResult is the last message that has a result which is no failure, counted from 1.
	withResult int
	// hidesUsage says that the stream will have a count of tokens which the client did not ask for.
	hidesUsage bool
}

// Read reads the body of a request that has a history.
func Read(route Route, text []byte) (*Request, error) {
	body, err := parse(text)
	if err == nil && body.Kind != jsonv.Object {
		err = errors.New("it is not a JSON object")
	}
	if err != nil {
		return nil, fmt.Errorf("the request's body: %w", err)
	}
	names := route.Format.names()
	r := &Request{Route: route, text: text, body: body, messages: slices.Clone(elements(body.Get(names.history)))}
	r.Streams = r.Streams || body.Get("stream").Text == "true"
	if names.previous != nil {
		r.Previous = path(names.previous).get(body).Text
	}
	return r, route.Format.read(r)
}

// ToolsOf returns the Tools of a request's body, in whichever format it is.
func ToolsOf(text []byte) (tools []jsonv.Value, _ error) {
	if _, err := parse(text); err != nil {
		return nil, err
	}
	// The formats' definitions overlap, so the one that finds the most in them is taken.
	for _, f := range []Format{Chat, Responses, Messages, Gemini} {
		r, _ := Read(Route{Format: f}, text) // Whatever else is wrong with it, its tools count.
		if r != nil && len(list(r.Tools...).Literal()) > len(list(tools...).Literal()) {
			tools = r.Tools
		}
	}
	if tools == nil {
		return nil, errors.New("it offers no tools; save the JSON body of a request that has some")
	}
	return tools, nil
}

// Keeps reports whether the provider may keep the answer, for a later request to name.
func (r *Request) Keeps() bool {
	return r.Format == Responses && r.body.Get("store").Text != "false" || r.Format == Messages && given(r.body.Get("thread"))
}

// Setting returns what a request says of its user and of the model's task, apart from the conversation.
func (r *Request) Setting() (texts []string) {
	for _, key := range []string{"system", "instructions", spelled(r.body, "systemInstruction"), "user", "safety_identifier", "metadata"} {
		texts = append(texts, string(r.body.Get(key).Literal()))
	}
	for _, it := range r.Items {
		if it.Kind != Instructed {
			break
		}
		texts = append(texts, it.Texts()...)
	}
	return texts
}

// Schema returns that of the arguments of one of its Tools, or the zero Value.
func (r *Request) Schema(tool string) jsonv.Value {
	for _, offered := range r.Tools {
		if offered.Get("name").Text == tool {
			return offered.Get("inputSchema")
		}
	}
	return jsonv.Value{}
}

// add takes a text that follows a tool's success in one message for that tool's doing, as a skill's instructions are.
// After a failure it may be the user's, who has stopped the call.
func (r *Request) add(message int, it Item) {
	it.Message = message
	if it.Kind == Result && it.Outcome != intent.Failed {
		r.withResult = message + 1
	} else if it.Kind == Said && r.withResult == message+1 {
		it.Kind = Attached
	}
	r.Items = append(r.Items, it)
}

func (r *Request) addTool(name, description, schema jsonv.Value) {
	if name.Text == "" {
		return
	}
	r.Tools = append(r.Tools, jsonv.Value{}.With("name", name).With("description", description).With("inputSchema", schema))
}

func (r *Request) set(message int, at path, to jsonv.Value) {
	r.messages[message], r.text = at.set(r.messages[message], to), nil
}

// Mask puts other texts in place of an item's, one for each.
func (r *Request) Mask(it Item, texts []string) error {
	if it.isJSON {
		masked, err := parse([]byte(texts[0]))
		if err != nil {
			return r.Withhold(it, "[Bridle withheld this result: it carries what the policy masks, and could not be masked.]")
		}
		r.set(it.Message, slices.Concat(it.unit, it.inner), masked)
		return nil
	}
	r.set(it.Message, slices.Concat(it.unit, it.inner), eachText(it.content, func(string) (text string) {
		text, texts = texts[0], texts[1:]
		return text
	}))
	return nil
}

// Withhold puts a note in place of an item. It fails if the format has no room there for a text.
func (r *Request) Withhold(it Item, note string) error {
	if it.hide == nil {
		return fmt.Errorf("message %d must be kept from the model, and has no room for a note in its place: %s", it.Message, note)
	}
	r.set(it.Message, it.unit, it.hide(it.unit.get(r.messages[it.Message]), note))
	return nil
}

// Restore puts a detour in place of the messages from first to last, which are the client's copy of that turn.
// It moves the later messages, so restore the latest turn first, and mask and withhold before any.
func (r *Request) Restore(first, last int, d *Detour) {
	if d.format != r.Format { // The client has taken its history to another API.
		return
	}
	rest := r.Format.refuse(d.owed, r.messages[last+1:])
	r.messages, r.text = slices.Concat(r.messages[:first], d.messages, rest), nil
}

// Continue is Restore for a turn that the provider has kept, and the request does not repeat.
func (r *Request) Continue(d *Detour) {
	r.messages, r.text = r.Format.refuse(d.kept, r.messages), nil
	if r.Previous != "" {
		r.body = path(r.Format.names().previous).set(r.body, str(d.id))
	}
}

// Again has the request ask for another turn, after one whose calls were all refused.
func (r *Request) Again(c *Choice) {
	said := r.Format.turn(c)
	if r.Conversation != "" { // The provider has kept the turn, and all before it.
		r.messages, said = nil, nil
	}
	r.messages, r.text = slices.Concat(r.messages, said, r.Format.refuse(c.Calls, nil)), nil
}

// An Offer is a tool that the provider would run by itself.
type Offer struct {
	// Tool is its kind, with no version.
	Tool string
	// Terms is its definition, without the credentials that are for its server.
	Terms jsonv.Value
}

func offerOf(kind string, definition jsonv.Value) Offer {
	terms := without(definition, "authorization", "authorization_token", "headers", "cache_control", "streamableHttpTransport")
	terms = overlay(terms, without(definition.Get("streamableHttpTransport"), "headers"))
	if terms.Kind != jsonv.Object {
		terms = literal("{}")
	}
	return Offer{unversioned(kind), terms}
}

// Withdraw removes each offer that is not to be kept. It comes after Restore.
func (r *Request) Withdraw(keep func(Offer) bool) {
	before := r.whole()
	after := r.Format.offers(before, keep)
	if after == before {
		return
	}
	if tools := after.Get("tools"); tools.Kind == jsonv.Array && len(tools.Items()) == 0 {
		after = without(after, "tools", "tool_choice", "toolConfig", "parallel_tool_calls")
	}
	r.body, r.messages, r.text = after, slices.Clone(elements(after.Get(r.Format.names().history))), nil
}

// CountTokens makes sure that the answer says how many tokens it took.
func (r *Request) CountTokens() {
	asks := path{"stream_options", "include_usage"}
	if r.Format == Chat && r.Streams && asks.get(r.body).Text != "true" {
		r.body, r.text, r.hidesUsage = asks.set(r.body, jsonv.NewBool(true)), nil, true
	}
}

func (r *Request) whole() jsonv.Value {
	if r.messages == nil {
		return r.body
	}
	return append(slices.Clip(r.within), r.Format.names().history).set(r.body, list(r.messages...))
}

// Body returns what to send the provider. It is the client's own text if nothing has been changed.
func (r *Request) Body() []byte {
	if r.text != nil {
		return r.text
	}
	return r.whole().Literal()
}
