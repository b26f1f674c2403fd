package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/evidence/policydiff"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
)

type diffCmd struct {
	Old string `arg:"" complete:"files" help:"A guard policy or an action policy."`
	New string `arg:"" complete:"files" help:"Another version of it."`
	Past
	Policies string `env:"BRIDLE_POLICIES" placeholder:"DIR" help:"A folder of the policies and connectors that work with it. Default: those in effect in the store."`
	List     bool   `help:"List every call that flips or cannot be judged, as it is found. With --json, print nothing else."`
}

type diffResult struct {
	Widens  string         `json:"widens"`
	Why     string         `json:"why,omitzero"`
	Example jsontext.Value `json:"example"`
	Diff    []intent.Edit  `json:"diff"`
	Flips   []intent.Flip  `json:"flips"`
	Replay  *intent.Replay `json:"replay,omitzero"`

	source string
}

func (c *diffCmd) Run(a *app) error {
	versions, err := c.read(a)
	if err != nil {
		return err
	}
	var config core.Config
	if err := a.loadFiles(&config, "", c.Policies); err != nil {
		return err
	}
	versions.Others = config.Files
	result := diffResult{Diff: policydiff.Edits(versions.Old.Content, versions.New.Content)}
	if c.Calls+a.Data+a.Database+a.Server != "" {
		err = c.Past.read(a, versions.New.Action != nil, func(source history.Source, name string, b *site) (err error) {
			if b != nil && c.Policies == "" {
				if versions.Others, err = a.inEffect(*b); err != nil {
					return err
				}
			}
			if versions.New.Guard != nil {
				source = fromHere(source, func(*call.Call) bool { return true }, versions.New.Guard, versions.Old.Guard)
			}
			result.Replay, result.source = new(intent.Replay), name
			result.Flips, *result.Replay, err = replay.Run(staged(versions), source)
			return cmp.Or(err, c.noteUnjudged(a, *result.Replay, name))
		})
	} else if c.List || !c.Since.IsZero() {
		err = errors.New("no calls are named; give --calls, --data, --database or --server")
	}
	if err != nil {
		return err
	}
	answer := widen.Compare(versions.Old, versions.New, versions.Others, replay.Player(a.ctx, staged(versions).Others))
	result.Widens, result.Why, result.Example = answer.Widens, answer.Why, answer.Example.Literal()
	if c.show(a, result); result.Widens != widen.No {
		return exitFailed
	}
	return nil
}

// read reports the faults of both files at once.
func (c *diffCmd) read(a *app) (replay.Config, error) {
	v := replay.Config{Agent: c.Agent, Limits: a.limits(), WithArgs: true}
	if isStdin(c.Old) && isStdin(c.New) || c.Calls == "-" && (isStdin(c.Old) || isStdin(c.New)) {
		return v, errors.New("just one file can be standard input")
	}
	var problems doc.Problems
	var items [2]*policyset.Item
	for i, path := range []string{c.Old, c.New} {
		var err error
		items[i], err = a.readItem(path)
		if faults, ok := errors.AsType[doc.Problems](err); ok {
			problems = append(problems, faults...)
		} else if err != nil {
			return v, err
		}
	}
	if problems != nil {
		return v, problems
	}
	if v.Old, v.New = items[0], items[1]; v.Old.Kind != v.New.Kind || v.New.Guard == nil && v.New.Action == nil {
		return v, fmt.Errorf("%s is of kind %s and %s of kind %s; give two guard policies or two action policies", v.Old.File, v.Old.Kind, v.New.File, v.New.Kind)
	}
	a.warn(v.New.Warnings)
	if v.New.Action != nil {
		v.New.Name = v.Old.Name // It takes the old one's place, whatever it is called.
	}
	if c.List {
		v.Each = func(f replay.Finding) error { return a.finding(f) }
	}
	return v, nil
}

// noteUnjudged keeps a replay that saw little from passing for one in which nothing flips.
func (c *diffCmd) noteUnjudged(a *app, r intent.Replay, source string) error {
	if c.Calls != "" && r.Judged == 0 && len(r.Unjudged) == 1 && r.Unjudged[0].Cause == history.Unreadable {
		return fmt.Errorf("%s has no call that can be read; %s", source, unjudged(r.Unjudged[0].Example, r.Unjudged[0].Why))
	}
	if r.Judged == 0 && r.Unjudged == nil {
		a.notef("warning: %s has no call that the policy bears on", source)
	}
	for _, u := range r.Unjudged {
		if a.JSON {
			a.notef("warning: %s could not be judged, such as %s", words.Count(u.Count, "call"), unjudged(u.Example, u.Why))
		}
	}
	return nil
}

// staged keeps the others that work with the two versions, and none that would decide in their place.
func staged(v replay.Config) replay.Config {
	v.Others = slices.DeleteFunc(slices.Clone(v.Others), func(it *policyset.Item) bool {
		return it.Kind == v.New.Kind && (it.Guard != nil || it.Name == v.New.Name)
	})
	guarded := slices.ContainsFunc(v.Others, func(it *policyset.Item) bool { return it.Guard != nil })
	bound := slices.ContainsFunc(v.Others, func(it *policyset.Item) bool { return slices.Contains(it.Binds(), v.New.Name) })
	v.Alone = v.New.Action != nil && (!guarded || !bound)
	return v
}

func (a *app) inEffect(b site) (items []*policyset.Item, _ error) {
	for change, err := range b.Changes(a.ctx, intent.ChangeApproved, 0) {
		if err != nil {
			return nil, err
		} else if !change.InEffect {
			continue
		}
		it, err := policyset.Read(change.Name+", in effect in "+b.Store(), bytes.NewReader(change.Content), change.Kind, a.limits())
		if err != nil {
			return nil, err
		}
		items = append(items, it)
	}
	return items, nil
}

func (c *diffCmd) show(a *app, r diffResult) {
	if a.JSON {
		if !c.List {
			printJSON(a.printer, r)
		}
		return
	}
	if c.List {
		a.line("")
	}
	a.edits(r.Diff)
	if r.Replay == nil {
		a.line("Replay    none; give --calls, --data, --database or --server")
	} else {
		a.flips(r.Flips, *r.Replay, r.source, c.List)
	}
	a.widening(r.Widens, r.Why, string(r.Example))
}
