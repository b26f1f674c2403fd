package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// A Decided is a decision as it is given.
type Decided struct {
	intent.Decision
	// Tool is empty for input that was too malformed to judge.
	Agent, Tool string
	// KeyID is empty for a call that came by no API key.
	KeyID string
	Began time.Time
	// Failed says that Bridle could not decide, through no fault of the call.
	Failed bool
	set    *policyset.Set
}

// ListedAs returns the policy's own name or glob for the tool, or "". No caller can choose it.
func (d Decided) ListedAs() string {
	name := strings.ToLower(d.Tool)
	if name == "" || d.set.Connectors[name] != nil {
		return name
	}
	return string(d.set.For(d.Agent).Guard.Listing(name))
}

// A Watcher is told of decisions, with the context of their calls. It must not wait for anything.
type Watcher func(context.Context, Decided)

// WithWatcher returns the same engine with one more watcher.
func (e Engine) WithWatcher(w Watcher) Engine {
	e.watchers = append(slices.Clip(e.watchers), w)
	return e
}

func (e Engine) tell(ctx context.Context, d Decided, err error) {
	d.Failed, d.set = err != nil && refusal.Code(err) == intent.CodeUnavailable, e.policies.Load()
	d.KeyID = e.log.Who().KeyID()
	for _, watch := range e.watchers {
		watch(ctx, d)
	}
}
