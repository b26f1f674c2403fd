package call

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/base/textio"
)

// ParseJSON is jsonv.Parse with errors that name a repeated key, and are safe to show.
func ParseJSON(text []byte, maxDepth int) (jsonv.Value, error) {
	v, err := jsonv.Parse(text, maxDepth)
	if bad, ok := errors.AsType[*jsonv.SyntaxError](err); ok && bad.Key != "" {
		bad.Cause = fmt.Sprintf("key %q is repeated; give each key once", Shown(bad.Key))
	}
	return v, err
}

// ParseContext reads a call's context that is given apart from the call.
func ParseContext(text []byte) (jsonv.Value, error) {
	v, err := ParseJSON(text, intent.Limits{}.OrDefault().Depth-1)
	if err == nil && v.Kind != jsonv.Object {
		err = errors.New("it is not an object")
	}
	if err != nil {
		return jsonv.Value{}, fmt.Errorf(`%w; write a JSON object, such as {"plan":"trial"}`, err)
	}
	return v, nil
}

// ParseLine is ParseJSON on one of JSON Lines.
func ParseLine(line textio.Line, limits intent.Limits) (jsonv.Value, error) {
	if line.Err != nil {
		return jsonv.Value{}, fmt.Errorf("%w; send less, or raise --max-bytes", line.Err)
	}
	v, err := ParseJSON(line.Text, limits.Depth)
	if bad, ok := errors.AsType[*jsonv.SyntaxError](err); ok && bad.Offset == len(line.Text) {
		err = fmt.Errorf("%w; write each object whole on one line", err)
	}
	return v, err
}

// Shown returns a key as a message may quote it.
func Shown(key string) string { return textio.Clip(detect.Redact(key, detect.Inspect(key)), 64) }

// Decode checks the JSON form of an intent. A null is the same as an absent field.
// Errors name fields, never their values.
func Decode(v jsonv.Value) (*Call, error) {
	c := new(Call)
	fields := c.fields()
	if err := decode(v, fields[:]); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	return c, nil
}

func decode(v jsonv.Value, fields []field) error {
	if v.Kind != jsonv.Object {
		return fmt.Errorf(`this is %s; write one object for each call, as in {"tool":"crm.read"}`, v.Kind)
	}
	for i, key := range v.Keys() {
		at := slices.IndexFunc(fields, func(f field) bool { return f.name == key })
		if at < 0 {
			names := make([]string, len(fields))
			for i, f := range fields {
				names[i] = f.name
			}
			return fmt.Errorf("unknown field %q; %s", Shown(key), suggest.Fix(key, names))
		}
		if err := fields[at].set(v.Items()[i]); err != nil {
			return err
		}
	}
	return nil
}

func (f field) set(v jsonv.Value) error {
	switch {
	case v.Kind == jsonv.Null:
	case v.Kind != f.kind:
		return fmt.Errorf("%s must be %s, not %s", f.name, f.kind, v.Kind)
	case f.text != nil:
		*f.text = v.Text
	default:
		*f.value = v
	}
	return nil
}

// A Trial is a request to try an action policy on.
type Trial struct {
	Target                              string
	Parameters, Signals, AssumeApproved jsonv.Value
}

// DecodeTrial checks the JSON form of a trial.
func DecodeTrial(v jsonv.Value) (t Trial, err error) {
	err = decode(v, []field{
		{"target", jsonv.String, &t.Target, nil},
		{"parameters", jsonv.Object, nil, &t.Parameters},
		{"signals", jsonv.Object, nil, &t.Signals},
		{"assumeApproved", jsonv.Array, nil, &t.AssumeApproved},
	})
	return t, err
}
