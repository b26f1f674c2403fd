package proxy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/modelapi"
)

// A step is one turn of the model's, or one item of anybody else's.
type step struct {
	items []modelapi.Item
	// texts are those of an item that is not the model's.
	texts []string
	// answers is the call that a result is for, if that is known.
	answers *modelapi.Item
	// key is the same for the step in each request that repeats it, even if earlier turns have been dropped.
	// chain is the same just if all before it is too.
	key, chain digest
	// unheard says that it was not reported as a prompt, and is to be if a later request shows it to have been one.
	unheard bool
}

func (s step) isTurn() bool { return s.items[0].Kind >= modelapi.Spoke }

// A history is a request's steps.
type history struct {
	steps []step
	// origin is the chain before the first step.
	origin digest
	// lastTurn is the place of the model's last turn, or -1.
	lastTurn int
}

func (h *history) chainAt(steps int) digest {
	if steps == 0 {
		return h.origin
	}
	return h.steps[steps-1].chain
}

func (h *history) end() digest { return h.chainAt(len(h.steps)) }

// latestTurn is the key of the model's last turn, or the origin.
func (h *history) latestTurn() digest {
	if h.lastTurn < 0 {
		return h.origin
	}
	return h.steps[h.lastTurn].key
}

// newHistory groups items into steps. open has the calls of an answer that they continue.
func newHistory(origin digest, items, open []modelapi.Item, format modelapi.Format) *history {
	h := &history{origin: origin, lastTurn: -1}
	calls, repeats := newCalls(open), map[digest]int{}
	// The system's first words are left out: they may change with each request, and vouch for nothing.
	for len(items) > 0 && items[0].Kind == modelapi.Instructed {
		items = items[1:]
	}
	for len(items) > 0 {
		s := step{items: items[:1]}
		for s.isTurn() && len(s.items) < len(items) && items[len(s.items)].Kind >= modelapi.Spoke {
			s.items = items[:len(s.items)+1]
		}
		items = items[len(s.items):]
		if s.isTurn() {
			calls.add(s.items)
			s.key = turnDigest(s.items, format)
		} else {
			s.describe(calls, h.latestTurn())
		}
		if s.key == (digest{}) {
			continue
		}
		s.chain = h.end()
		if s.items[0].Kind != modelapi.Instructed {
			s.chain = digestOf(s.chain, string(s.key[:]))
		}
		repeats[s.key]++
		if s.isTurn() {
			h.lastTurn = len(h.steps)
		} else if repeats[s.key] > 1 {
			s.key = digestOf(s.key, fmt.Sprint(repeats[s.key]))
		}
		h.steps = append(h.steps, s)
	}
	return h
}

// describe fills in a step that is not the model's. The same words after another turn are another step.
func (s *step) describe(calls *calls, turn digest) {
	it := s.items[0]
	s.texts = it.Texts()
	about := fmt.Sprint(it.Kind)
	if it.Kind == modelapi.Result {
		s.answers = calls.answer(it)
	}
	if s.answers != nil {
		about += s.answers.Tool
	}
	s.key = digestOf(digestOf(turn, about), s.texts...)
}

// turnDigest tells a turn by what clients keep of it when they send it back: its calls' tools and ids, or else its words, or
// else what the provider's tools returned. It is zero for a turn that has none of those, which they may drop.
func turnDigest(items []modelapi.Item, format modelapi.Format) digest {
	var calls, hosted []string
	var words strings.Builder
	for _, it := range items {
		switch {
		case it.Kind == modelapi.Spoke:
			words.WriteString(strings.Join(strings.Fields(strings.Join(it.Texts(), "")), ""))
		case it.Kind == modelapi.Hosted:
			hosted = append(hosted, it.Texts()...)
		case it.Kind == modelapi.Summary || it.Kind == modelapi.Reference:
			calls = append(calls, fmt.Sprint(it.Kind), it.ID)
		case it.Kind == modelapi.Called && (it.ID == "" || format == modelapi.Gemini): // Its clients make up ids.
			calls = append(calls, it.Tool, string(jsonv.Own([]byte(it.Args)).Canonical()))
		case it.Kind == modelapi.Called:
			calls = append(calls, it.Tool, it.ID)
		}
	}
	switch {
	case calls != nil:
		return digestOf(digest{}, calls...)
	case words.Len() > 0:
		return digestOf(digest{}, words.String())
	case hosted != nil:
		return digestOf(digest{}, hosted...)
	}
	return digest{}
}

// callKeys returns those of all its calls.
func (h *history) callKeys() (keys []digest) {
	for _, s := range h.steps {
		for _, it := range s.items {
			if it.Kind == modelapi.Called {
				keys = append(keys, callKey(it))
			}
		}
	}
	return keys
}

// calls finds the call that a result answers.
type calls struct {
	byID map[string]*modelapi.Item
	// unanswered has those of the latest turn, for results that have no id to go by.
	unanswered []*modelapi.Item
}

func newCalls(open []modelapi.Item) *calls {
	c := &calls{byID: map[string]*modelapi.Item{}}
	c.add(open)
	return c
}

func (c *calls) add(turn []modelapi.Item) {
	c.unanswered = nil
	inTurn := map[string]bool{}
	for i := range turn {
		it := &turn[i]
		if it.Kind != modelapi.Called {
			continue
		}
		c.unanswered, c.byID[it.ID] = append(c.unanswered, it), it
		if inTurn[it.ID] || it.ID == "" { // It could be either's result, and one may be trusted.
			delete(c.byID, it.ID)
		}
		inTurn[it.ID] = true
	}
}

func (c *calls) answer(result modelapi.Item) *modelapi.Item {
	call := c.byID[result.ID]
	at := slices.IndexFunc(c.unanswered, func(it *modelapi.Item) bool { return it == call || call == nil && it.Tool == result.Tool })
	if at >= 0 {
		call = cmp.Or(call, c.unanswered[at])
		c.unanswered = slices.Delete(c.unanswered, at, at+1)
	}
	return call
}
