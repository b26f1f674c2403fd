package guard

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Binding makes a tool's calls pass an action policy too.
type Binding struct {
	Policy string
	// Signals are taken from Arguments, one for one.
	Signals   []string
	Arguments []cond.Path
}

// Bind adds a binding to those that the guard policy declares for the call's tool.
func (k *Case) Bind(policy string) {
	if !slices.ContainsFunc(k.tool.Bindings, func(b *Binding) bool { return b.Policy == policy }) {
		k.tool.Bindings = append(slices.Clip(k.tool.Bindings), &Binding{Policy: policy})
	}
}

// Bindings returns the action policies that the call must pass. Decide leaves them to its caller.
func (k *Case) Bindings() []*Binding { return k.tool.Bindings }

// Fill returns the call's signals with those that b takes from arguments. A call that says one
// thing in a signal and another in its argument is an error.
func (b *Binding) Fill(c *call.Call) (jsonv.Value, error) {
	names, values := slices.Clone(c.Signals.Keys()), slices.Clone(c.Signals.Items())
	for i, name := range b.Signals {
		v, doubt := b.Arguments[i].Get(c.Args)
		switch claimed := c.Signals.Get(name); {
		case doubt.Cause != 0:
			return c.Signals, fmt.Errorf("signal %s cannot be read, since %s", name, doubt)
		case v.Kind == jsonv.Missing:
		case claimed.Kind == jsonv.Missing:
			names, values = append(names, name), append(values, v)
		case !jsonv.Equal(claimed, v):
			return c.Signals, fmt.Errorf("signal %s must equal argument %s, and does not", name, b.Arguments[i])
		}
	}
	return jsonv.NewObject(names, values), nil
}
