// Package call turns an intent into the checked, parsed value that is judged, and finds
// and masks what it carries.
package call

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// A Call is an intent that has passed every check on input. Fields are as in
// intent.Intent; an absent JSON value is the zero Value.
type Call struct {
	ID, Agent, Session, User, Tool  string
	Payload, Destination            string
	Cwd, IdempotencyKey, Target     string
	Origin                          intent.Origin
	Args, Signals, Reversible, Cost jsonv.Value
	Host, Context                   jsonv.Value

	// Located is set if Host and Cwd were filled in for a caller that gave no host.
	Located *Located
	// Fits, if not nil, says whether the caller could run the call in a masked form. An error ends
	// the decision before anything is recorded.
	Fits func(Mask) (bool, error)
	// Check asks what deciding would answer. If that is a release, nothing is spent, charged or recorded.
	Check bool
	// Explain asks for the decision's Explanation.
	Explain bool
}

// A Mask is the form in which a redact rule releases a call.
type Mask struct {
	Args    json.RawMessage `json:"args,omitzero"`
	Payload string          `json:"payload,omitzero"`
}

// CodeUntriedMask is the code of a refusal from Fits, whose caller has yet to try a mask and will then repeat the call.
const CodeUntriedMask = "untried_mask"

// A field is one member of an intent's JSON form, held either as text or as a value.
type field struct {
	name  string
	kind  jsonv.Kind
	text  *string
	value *jsonv.Value
}

func (c *Call) fields() [17]field {
	return [...]field{
		{"id", jsonv.String, &c.ID, nil},
		{"agent", jsonv.String, &c.Agent, nil},
		{"session", jsonv.String, &c.Session, nil},
		{"tool", jsonv.String, &c.Tool, nil},
		{"args", jsonv.Object, nil, &c.Args},
		{"payload", jsonv.String, &c.Payload, nil},
		{"origin", jsonv.String, (*string)(&c.Origin), nil},
		{"destination", jsonv.String, &c.Destination, nil},
		{"reversible", jsonv.Bool, nil, &c.Reversible},
		{"cost", jsonv.Number, nil, &c.Cost},
		{"cwd", jsonv.String, &c.Cwd, nil},
		{"idempotencyKey", jsonv.String, &c.IdempotencyKey, nil},
		{"target", jsonv.String, &c.Target, nil},
		{"signals", jsonv.Object, nil, &c.Signals},
		{"host", jsonv.Object, nil, &c.Host},
		{"user", jsonv.String, &c.User, nil},
		{"context", jsonv.Object, nil, &c.Context},
	}
}

// New checks an intent made in Go, by the same rules as Decode. The Call shares no memory
// that the caller can change.
func New(in intent.Intent, limits intent.Limits) (*Call, error) {
	return build(in, jsonv.Value{}, limits)
}

// NewParsed is New with args in place of in.Args. It builds no second tree of them, which can take 32 times their text.
func NewParsed(in intent.Intent, args jsonv.Value, limits intent.Limits) (*Call, error) {
	in.Args = args.Literal()
	if !jsonv.Valid(in.Args, limits.Depth-1) {
		return New(in, limits)
	}
	return build(in, args, limits)
}

func build(in intent.Intent, args jsonv.Value, limits intent.Limits) (*Call, error) {
	c := &Call{
		ID: in.ID, Agent: in.Agent, Session: in.Session, Tool: in.Tool, Payload: in.Payload, Origin: in.Origin,
		Destination: in.Destination, Cwd: in.Cwd, IdempotencyKey: in.IdempotencyKey, Target: in.Target, User: in.User,
	}
	if in.Reversible != nil {
		c.Reversible = jsonv.NewBool(*in.Reversible)
	}
	raw := map[string][]byte{"args": in.Args, "signals": in.Signals, "context": in.Context, "cost": []byte(in.Cost)}
	if in.Host != nil {
		var err error
		if raw["host"], err = jsonv.Marshal(in.Host); err != nil {
			return nil, errors.New("host is not valid UTF-8")
		}
	}
	size := 0
	for _, f := range c.fields() {
		if f.text != nil {
			size += len(*f.text)
		}
		size += len(raw[f.name])
		if size > limits.Bytes {
			return nil, fmt.Errorf("the intent is %w", textio.TooLongError(limits.Bytes))
		}
		if f.text != nil && !utf8.ValidString(*f.text) {
			return nil, fmt.Errorf("%s is not valid UTF-8", f.name)
		}
		if len(raw[f.name]) == 0 {
			continue
		}
		v := args
		if f.name != "args" || args.Kind == jsonv.Missing {
			var err error
			if v, err = ParseJSON(raw[f.name], limits.Depth-1); err != nil { // The intent itself is one level.
				return nil, fmt.Errorf("%s: %w", f.name, err)
			}
		}
		if err := f.set(v); err != nil {
			return nil, err
		}
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Call) check() error {
	switch c.Origin {
	case "", intent.User, intent.System, intent.UntrustedContent:
	default:
		return errors.New("origin is unknown; use user, system or untrusted_content")
	}
	if c.Cost.Kind == jsonv.Number && c.Cost.Float() < 0 {
		return errors.New("cost is negative; it must be at least 0")
	}
	if _, err := readHost(c.Host); err != nil {
		return err
	}
	if c.Agent != "" {
		if err := CheckAgent(c.Agent); err != nil {
			return err
		}
	}
	return CheckTool(c.Tool)
}

// MaxName bounds the name of a tool or an agent.
const MaxName = 128

// IsToolChar reports whether r may be in a tool's name. Look-alike letters may not.
func IsToolChar(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_.:/-", r)
}

// CheckTool says why name cannot be a tool's.
func CheckTool(name string) error {
	switch {
	case name == "":
		return errors.New(`tool is missing; name it, as in {"tool":"crm.read"}`)
	case len(name) > MaxName || strings.ContainsFunc(name, func(r rune) bool { return !IsToolChar(r) }):
		return fmt.Errorf("tool must be 1 to %d ASCII letters, digits or any of _.:/-", MaxName)
	}
	return checkNoSecret("tool", name)
}

// CheckAgent says why name cannot be an agent's.
func CheckAgent(name string) error {
	if name == "" || len(name) > MaxName || name != strings.TrimSpace(name) ||
		!utf8.ValidString(name) || strings.ContainsFunc(name, textio.Invisible) {
		return fmt.Errorf("agent must be 1 to %d bytes of visible text, with no space at either end", MaxName)
	}
	return checkNoSecret("agent", name)
}

// checkNoSecret guards the names that go into the log as they are, for good.
func checkNoSecret(field, name string) error {
	for _, f := range detect.Inspect(name) {
		if f.Category == detect.Secret {
			return fmt.Errorf("%s looks like a secret (%s); give a name", field, f.Kind)
		}
	}
	return nil
}

// Intent returns c in its public form, in memory of its own.
func (c *Call) Intent() intent.Intent {
	in := intent.Intent{
		ID: c.ID, Agent: c.Agent, Session: c.Session, Tool: c.Tool, Args: c.Args.Literal(), Payload: c.Payload,
		Origin: c.Origin, Destination: c.Destination, Cost: json.Number(c.Cost.Text), Cwd: c.Cwd,
		IdempotencyKey: c.IdempotencyKey, Target: c.Target, Signals: c.Signals.Literal(), User: c.User, Context: c.Context.Literal(),
	}
	in.Host, _ = readHost(c.Host) // It was checked on input.
	if c.Reversible.Kind == jsonv.Bool {
		in.Reversible = new(c.Reversible.Text == "true")
	}
	return in
}

// Value returns c as the JSON object that Decode reads.
func (c *Call) Value() jsonv.Value {
	keys, items := make([]string, 0, 4), make([]jsonv.Value, 0, 4)
	for _, f := range c.fields() {
		if f.text != nil && *f.text != "" {
			keys, items = append(keys, f.name), append(items, jsonv.NewString(*f.text))
		} else if f.value != nil && f.value.Kind != jsonv.Missing {
			keys, items = append(keys, f.name), append(items, *f.value)
		}
	}
	return jsonv.NewObject(keys, items)
}

// Precoded returns a copy that is quick to encode with any notes, and is for that alone. See jsonv.Value.Precoded.
func (c *Call) Precoded() *Call {
	own := *c
	for _, f := range own.fields() {
		if f.value != nil {
			*f.value = f.value.Precoded()
		}
	}
	return &own
}

// Shown is Value with the members of an object of notes, which an approver is shown beside the call.
func (c *Call) Shown(notes jsonv.Value) jsonv.Value {
	v := c.Value()
	for i, key := range notes.Keys() {
		v = v.With(key, notes.Items()[i])
	}
	return v
}
