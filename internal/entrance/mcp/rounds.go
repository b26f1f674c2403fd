package mcp

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// A server may answer a call by asking for input, which the client sends in another round of the same call. Each round
// is judged, so an approval that is spent on the first would leave the second held. The model is then told to repeat
// the call, knows nothing of rounds, and begins with the first again. A laterRound keeps that from going on for ever.
type laterRound struct {
	// approved is the decision that released the round before, if a person had agreed to that.
	approved *intent.Decision
	// input is the inputResponses and requestState of a round that was held.
	input jsonv.Value
	until time.Time
}

const (
	// answerWithin is how long an approval covers the input that the server has asked for.
	answerWithin = time.Hour
	// repeatWithin is how long a held round is kept, and maxKept how many bytes of input it may have.
	repeatWithin = 24 * time.Hour
	maxKept      = 64 << 10
)

// roundKey names a call with the state that the server gave it, or with "held", its round that awaits approval.
func (r *clientMessage) roundKey(stage string) owned {
	return owned{r.owner, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %s", stage, r.tool(), r.args().Canonical())))}
}

func stateOf(v jsonv.Value) string { return "state " + v.Get("requestState").Text }

// laterInput returns what a round has that the first of its call had not.
func (r *clientMessage) laterInput() jsonv.Value {
	return keep(r.params(), "inputResponses", "requestState")
}

// expectRound notes that the server has asked for more input to a call.
func (p *proxy) expectRound(r *clientMessage, result jsonv.Value) {
	if approved := r.approved.Load(); approved != nil {
		p.keepRound(r.roundKey(stateOf(result)), laterRound{approved: approved, until: time.Now().Add(answerWithin)})
	}
}

// holdRound keeps a held round for when its call is repeated.
func (p *proxy) holdRound(r *clientMessage) {
	if input := r.laterInput(); r.hasRounds() && input.Keys() != nil && len(input.Literal()) <= maxKept {
		p.keepRound(r.roundKey("held"), laterRound{r.approved.Load(), input, time.Now().Add(repeatWithin)})
	}
}

func (p *proxy) keepRound(key owned, round laterRound) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.rounds, func(_ owned, old laterRound) bool { return time.Now().After(old.until) })
	if len(p.rounds) < maxOpen { // Past that, people are asked again.
		p.rounds[key] = round
	}
}

// rejoin ties a message to what came before it: a task's input to the call that began it, and a round to the last.
// The repeat of a call that has a held round becomes that round. What is kept of a round is used once.
func (p *proxy) rejoin(r *clientMessage) {
	if r.method() == methodUpdate {
		p.mu.Lock()
		defer p.mu.Unlock()
		r.began = p.tasks[owned{r.owner, r.params().Get("taskId").Text}]
		if r.began != nil {
			r.approved.Store(r.began.approved.Load())
		}
		return
	}
	p.mu.Lock()
	none := len(p.rounds) == 0
	p.mu.Unlock()
	if none || !r.hasRounds() {
		return
	}
	key := r.roundKey("held")
	if r.laterInput().Keys() != nil {
		key = r.roundKey(stateOf(r.params()))
	}
	p.mu.Lock()
	round := p.rounds[key]
	delete(p.rounds, key)
	p.mu.Unlock()
	if time.Now().After(round.until) {
		return
	}
	r.approved.Store(round.approved)
	if round.input.Keys() != nil {
		r.message = encoded(r.With("params", merged(r.params(), round.input)))
	}
}

// covers reports whether a person who agreed to one round has answered all that holds the next. They
// have not seen its input, so that must carry no secret and no personal data.
func covers(approved *intent.Decision, next intent.Decision) bool {
	unseen := func(f intent.Finding) bool { return f.Field == "payload" && sensitive(f) }
	return within(next.Rules, approved.Rules) && within(next.Reasons, approved.Reasons) && !slices.ContainsFunc(next.Findings, unseen)
}

func sensitive(f intent.Finding) bool { return f.Category == detect.Secret || f.Category == detect.PII }

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
}
