package modelapi

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// An Answer is a provider's, whole or gathered from a stream.
type Answer struct {
	// ID is the provider's for it.
	ID      string
	Choices []*Choice
	// Tokens is how many the provider says that it took, or 0.
	Tokens int64

	body jsonv.Value
	// text is the body as it came, if it came whole.
	text []byte
}

// A Choice is one turn that an answer offers. Whoever judges it sets its calls' Refusal and its Note.
type Choice struct {
	// Items are all of its parts but the calls.
	Items []Item
	Calls []*Call
	// Note is a text to add for the client.
	Note string

	// whole is the choice as it came, in formats that have several.
	whole jsonv.Value
	parts []part
}

// A part of a choice has a call or a value.
type part struct {
	value jsonv.Value
	call  *Call
}

// A Call is one that the client would run.
type Call struct {
	Item
	// Cut says that the answer ended before the call did.
	Cut bool
	// Refusal, if not empty, keeps the call from the client. The model gets it as the result.
	Refusal string

	format Format
	value  jsonv.Value
	masked bool
	// scripted says that value is a script which makes the call.
	scripted bool
}

// Fits reports whether the call can be given other arguments.
func (c *Call) Fits(args []byte) bool {
	return !c.scripted && given(c.format.withArgs(c.value, jsonv.Own(args)))
}

// Mask gives the call arguments that fit.
func (c *Call) Mask(args []byte) {
	c.value, c.Args, c.masked = c.format.withArgs(c.value, jsonv.Own(args)), string(args), true
}

func (c *Choice) add(f Format, value jsonv.Value, it Item) {
	if it.Kind != Called {
		c.Items, c.parts = append(c.Items, it), append(c.parts, part{value: value})
		return
	}
	call := &Call{Item: it, format: f, value: value}
	c.Calls, c.parts = append(c.Calls, call), append(c.parts, part{call: call})
}

// cutLast marks the call that was being written when the answer stopped short, if one was.
func (c *Choice) cutLast() {
	if n := len(c.parts); n > 0 && c.parts[n-1].call != nil {
		c.parts[n-1].call.Cut = true
	}
}

// all returns every part, as the model wrote them but for masks.
func (c *Choice) all() (values []jsonv.Value) {
	for _, p := range c.parts {
		if p.call != nil {
			p.value = p.call.value
		}
		values = append(values, p.value)
	}
	return values
}

// released returns the calls that the client may have.
func (c *Choice) released() (values []jsonv.Value) {
	for _, call := range c.Calls {
		if call.Refusal == "" {
			values = append(values, call.value)
		}
	}
	return values
}

// delivered returns the parts that the client may have. Any note stands where the first call did.
func (c *Choice) delivered(note func(text string) jsonv.Value) (values []jsonv.Value) {
	for _, p := range c.parts {
		if p.call == nil {
			values = append(values, p.value)
			continue
		}
		if p.call == c.Calls[0] && c.Note != "" {
			values = append(values, note(c.Note))
		}
		if p.call.Refusal == "" {
			values = append(values, p.call.value)
		}
	}
	return values
}

// Refused reports whether the choice has calls, and none of them is released.
func (c *Choice) Refused() bool { return c.Calls != nil && c.released() == nil }

// unknownPart is the error for a part that may be a call.
func unknownPart(kind string) error {
	return fmt.Errorf("the answer has a part of type %q, which Bridle does not know and which may be a tool call; "+
		"leave out the tool or the feature that makes it, or upgrade Bridle", textio.Clip(kind, 64))
}

// A Detour is a turn as the model had it, where the client was given something else. Providers check their signed
// thoughts against all that came before, and want a result for each call, so later requests must have the turn restored.
type Detour struct {
	format   Format
	messages []jsonv.Value
	// owed has the last answer's calls if the client will send results for some. kept has them in any case, for
	// a provider that has kept the answer, as id.
	owed, kept []*Call
	id         string
}

// Size is about the bytes that a detour holds. It may be nil.
func (d *Detour) Size() int {
	if d == nil {
		return 0
	}
	return 4 * len(list(d.messages...).Literal())
}

// sum adds up two counts of tokens, member by member.
func sum(a, b jsonv.Value) jsonv.Value {
	x, notWhole := strconv.ParseInt(a.Text, 10, 64)
	y, err := strconv.ParseInt(b.Text, 10, 64)
	switch {
	case a.Kind == jsonv.Number && notWhole == nil && err == nil:
		return number(x + y)
	case !given(b):
		return a
	}
	for _, key := range slices.Clone(a.Keys()) {
		b = b.With(key, sum(a.Get(key), b.Get(key)))
	}
	return b
}

// Tokens returns how many a whole answer says that it took, or 0.
func Tokens(f Format, text []byte) int64 {
	body, _ := jsonv.Parse(text, maxDepth) // What cannot be read says nothing.
	return tokens(f, body)
}

// tokens takes the greater of the total and its parts, since some providers count thoughts in the total alone.
func tokens(f Format, body jsonv.Value) int64 {
	usage := body.Get(f.names().usage)
	var parts int64
	for _, name := range f.names().parts {
		parts += count(usage.Get(name))
	}
	return max(parts, count(usage.Get(f.names().total)))
}

// count reads a number of tokens, which some servers write as 12.0 or in quotes.
func count(v jsonv.Value) int64 {
	if n, _ := strconv.ParseFloat(v.Text, 64); n > 0 {
		return int64(min(n, 1<<48-1))
	}
	return 0
}
