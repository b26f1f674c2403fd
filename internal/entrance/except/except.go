// Package except adds to a policy's text the least that lets a held call pass. It does no I/O. What it proposes it has
// tried with the real decision: the call passes, and calls that differ from it in small ways gain nothing.
package except

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A File is a policy's, as far as it has been changed.
type File struct {
	Text string
	// Adds says that it holds additions to a policy, where a rule is named by its id to give it exceptions.
	Adds bool
	// Load returns the policy in effect if the file had some text.
	Load    func(text string) (*guard.Policy, error)
	Changes []Change
}

// A Change is one addition, with the lines that it takes out and puts in.
type Change struct {
	// Rule is the hold rule that gains an exception. If it is empty, an allow rule is added.
	Rule    string   `json:"rule,omitzero"`
	Removed []string `json:"removed"`
	Added   []string `json:"added"`
}

// ErrPasses reports a call that the policy's rules do not hold.
var ErrPasses = refusal.New(intent.CodeConflict, "the policy's rules let this call pass as they are")

func cannot(format string, args ...any) error {
	return refusal.New(intent.CodeConflict, format, args...)
}

// Allow returns the file with a call allowed. The call must hold no secret. With anyArguments an allow rule covers
// whatever follows a command's leading words, or any call of a tool; an exception to a hold rule is exact even so.
func (f File) Allow(c *call.Call, anyArguments bool) (File, error) {
	before, err := f.Load(f.Text)
	if err != nil {
		return f, err
	}
	judged := decide.Alone(before).Judge(c, nil)
	obstacles := judged.Case.Obstacles()
	if err := checkHeld(judged, obstacles); err != nil {
		return f, err
	}
	w := writer{call: c, tool: before.Facts(strings.ToLower(c.Tool)), anyArguments: anyArguments}
	// Patterns are tried first, since they also cover the command within another line.
	for _, patterns := range []bool{true, false} {
		w.patterns = patterns
		var changed File
		if changed, err = f.with(w, obstacles, before); err == nil {
			return changed, nil
		}
	}
	return f, err
}

// ruling is what enforcing a policy would make of a call, on an empty store.
func ruling(p *guard.Policy, c *call.Call) intent.Decision {
	store := decide.Alone(p)
	store.Now = time.Now()
	d := store.Decide(store.Judge(c, nil))
	d.Action = cmp.Or(d.WouldHave, d.Action)
	return d
}

func checkHeld(j *decide.Judged, obstacles []guard.Obstacle) error {
	switch d := ruling(j.Guard.Guard, j.Call); {
	case j.Bindings != nil:
		return cannot("%s is bound to an action policy, which has no exceptions", j.Tool)
	case d.Released():
		return ErrPasses
	case d.Action == intent.Block:
		return cannot("the policy blocks this call, which is not a question; edit it if you mean to: %s", strings.Join(d.Reasons, "; "))
	case obstacles == nil:
		return cannot("no rule holds this call: %s", strings.Join(d.Reasons, "; "))
	}
	for _, o := range obstacles {
		switch unknown := unknownWord(o, j.Call, j.Guard.Guard); {
		case o.Doubt != "":
			return cannot("the line is unknown, so nothing narrow can cover it: %s", o.Doubt)
		case o.Rule != nil && o.Rule.Action == intent.Block:
			return cannot("block rule %s may apply, as only running the call would show, so it must be asked about each time", o.Rule.Label)
		case unknown:
			return cannot("a word of the command is known only when it runs, so nothing narrow can cover it")
		}
	}
	return nil
}

func (f File) with(w writer, obstacles []guard.Obstacle, before *guard.Policy) (_ File, err error) {
	for _, o := range obstacles {
		for _, entry := range w.entries(o) {
			if f, err = f.add(o.Rule, entry, before.Limits); errors.Is(err, errLayout) {
				return f, cannot("%v; add this %s by hand: %s", err, wanted(o.Rule), flow(entry))
			} else if err != nil {
				return f, err
			}
		}
	}
	after, err := f.Load(f.Text)
	if err != nil {
		return f, cannot("no rule can be written for this call: %v", err)
	}
	if d := ruling(after, w.call); !d.Released() {
		return f, cannot("an exception would not be enough: %s", strings.Join(d.Reasons, "; "))
	}
	for _, other := range w.neighbours(obstacles) {
		if ruling(after, other).Released() && !ruling(before, other).Released() {
			return f, cannot("no rule can be written that allows this call and nothing broader")
		}
	}
	return f, nil
}

func wanted(rule *guard.Rule) string {
	if rule == nil {
		return "under allow"
	}
	return "under unless in rule " + rule.Label
}

// add makes an entry an exception to a rule or, with none, an allow rule.
func (f File) add(rule *guard.Rule, entry jsonv.Value, limits intent.Limits) (_ File, err error) {
	var change Change
	var path []string
	text, key := f.Text, string(intent.Allow)
	if rule != nil {
		var at int
		if text, at, err = f.place(rule, limits); err != nil {
			return f, err
		}
		change.Rule, path, key = rule.Label, []string{string(intent.Hold), strconv.Itoa(at)}, "unless"
	}
	if text, err = appendTo(text, limits, path, key, entry); err != nil {
		return f, err
	}
	change.Removed, change.Added = differing(f.Text, text)
	f.Text, f.Changes = text, append(slices.Clip(f.Changes), change)
	return f, nil
}

// place returns the file's text with a hold rule in it, and the rule's place in its list. Additions come to name it by its id.
func (f File) place(rule *guard.Rule, limits intent.Limits) (text string, at int, _ error) {
	root, err := doc.Read("", strings.NewReader(f.Text), limits)
	if err != nil {
		return "", 0, err
	}
	rules := root.Value().Get(string(intent.Hold)).Items()
	for i, written := range rules {
		if id := written.Get("id").Text; id == rule.ID && (id != "" || !f.Adds && rule.Label == fmt.Sprintf("hold[%d]", i)) {
			return f.Text, i, nil
		}
	}
	switch {
	case !f.Adds:
		return "", 0, cannot("rule %s is not in this file, but in one of the project's", rule.Label)
	case rule.ID == "":
		return "", 0, cannot("rule %s has no id, by which a project could have an exception to it; give it one", rule.Label)
	}
	text, err = appendTo(f.Text, limits, nil, string(intent.Hold), object("id", jsonv.NewString(rule.ID)))
	return text, len(rules), err
}

// differing returns the lines of two texts between those that they begin and end with alike.
func differing(before, after string) (removed, added []string) {
	lines := func(text string) []string { return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n") }
	removed, added = lines(before), lines(after)
	for len(removed) > 0 && removed[0] == added[0] {
		removed, added = removed[1:], added[1:]
	}
	for len(removed) > 0 && removed[len(removed)-1] == added[len(added)-1] {
		removed, added = removed[:len(removed)-1], added[:len(added)-1]
	}
	return removed, added
}

func object(key string, value jsonv.Value) jsonv.Value { return jsonv.Value{}.With(key, value) }
