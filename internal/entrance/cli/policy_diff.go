package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/evidence/draft"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/evidence/policydiff"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
)

type diffCmd struct {
	Old string `arg:"" complete:"files" help:"A guard policy or an action policy."`
	New string `arg:"" complete:"files" help:"Another version of it."`
	Past
	TranscriptsFlag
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
	if versions.Others, err = a.readFolder(c.Policies); err != nil {
		return err
	}
	result := diffResult{Diff: policydiff.Edits(versions.Old.Content, versions.New.Content)}
	compare := func(source history.Source, name string, s *site) (err error) {
		if s != nil && c.Policies == "" {
			if versions.Others, err = a.inEffect(*s); err != nil {
				return err
			}
		}
		if versions.New.Guard != nil {
			source = fromHere(source, func(*call.Call) bool { return true }, versions.New.Guard, versions.Old.Guard)
		}
		result.Replay, result.source = new(intent.Replay), name
		result.Flips, *result.Replay, err = replay.Run(staged(versions), source)
		return cmp.Or(err, c.noteUnjudged(a, *result.Replay, name))
	}
	switch {
	case c.Transcripts != nil:
		var source history.Source
		if source, err = c.fromTranscripts(a, versions); err == nil {
			err = compare(source, "the transcripts", nil)
		}
	case c.Calls+a.Data+a.Database+a.Server != "":
		err = c.Past.read(a, versions.New.Action != nil, compare)
	case c.List || !c.Since.IsZero():
		err = errors.New("no calls are named; give --calls, --transcripts, --data, --database or --server")
	}
	if err != nil {
		return err
	}
	answer := widen.Compare(versions.Old, versions.New, versions.Others, replay.Player(a.ctx, staged(versions).Others))
	result.Widens, result.Why, result.Example = answer.Widens, answer.Why, answer.Example.Literal()
	c.show(a, result)
	return failedIf(result.Widens != widen.No)
}

func (c *diffCmd) fromTranscripts(a *app, v replay.Config) (history.Source, error) {
	if c.Calls != "" || a.storeFlagged() || v.New.Guard == nil {
		return nil, errors.New("--transcripts is for guard policies, in place of --calls, --data, --database and --server")
	}
	w, err := c.find(c.Since.Time)
	spelling := v.New.Guard
	if !spelling.Traces() { // The hook reports prompts and results only to a policy that looks at them.
		spelling = v.Old.Guard
	}
	w.policy = func(string) (*guard.Policy, error) { return spelling, nil }
	return w.source(a), err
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
	v.Old, v.New = items[0], items[1]
	if v.Old.Kind != v.New.Kind || v.New.Guard == nil && v.New.Action == nil {
		return v, fmt.Errorf("%s is of kind %s and %s of kind %s; give two guard policies or two action policies",
			v.Old.File, v.Old.Kind, v.New.File, v.New.Kind)
	}
	a.warn(v.New.Warnings)
	if v.New.Action != nil {
		v.New.Name = v.Old.Name // It takes the old one's place, whatever it is called.
	}
	if c.List {
		v.Each = a.finding
	}
	return v, nil
}

// noteUnjudged says when a replay judged few calls, so that it is not mistaken for one in which nothing flips.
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

// staged drops from v.Others any policy that the two versions replace, and notes whether an action policy stands alone.
func staged(v replay.Config) replay.Config {
	v.Others = slices.DeleteFunc(slices.Clone(v.Others), func(it *policyset.Item) bool {
		return it.Kind == v.New.Kind && (it.Guard != nil || it.Name == v.New.Name)
	})
	guarded := slices.ContainsFunc(v.Others, func(it *policyset.Item) bool { return it.Guard != nil })
	bound := slices.ContainsFunc(v.Others, func(it *policyset.Item) bool { return slices.Contains(it.Binds(), v.New.Name) })
	v.Alone = v.New.Action != nil && (!guarded || !bound)
	return v
}

func (a *app) inEffect(s site) (items []*policyset.Item, _ error) {
	for change, err := range s.Changes(a.ctx, intent.ChangeApproved, 0) {
		if err != nil {
			return nil, err
		} else if !policyset.Decides(change) {
			continue
		}
		it, err := policyset.Read(change.Name+", in effect in "+s.Store(), bytes.NewReader(change.Content), change.Kind, a.limits())
		if err != nil {
			return nil, err
		}
		items = append(items, it)
	}
	return items, nil
}

func (c *diffCmd) show(a *app, r diffResult) {
	if c.List {
		a.line("")
	} else {
		asJSON(a, r)
	}
	a.edits(r.Diff)
	if r.Replay == nil {
		a.line("Replay    none; give --calls, --data, --database or --server")
	} else {
		a.flips(r.Flips, *r.Replay, r.source, c.List, func(example intent.Sample) []byte { return example.Args })
	}
	a.widening(r.Widens, r.Why, string(r.Example))
}

type suggestCmd struct{ Past }

func (c *suggestCmd) Run(a *app) error {
	// Which arguments the draft will declare is not known yet, so all that it might are taken to be.
	anyFiles, err := guard.Load(guard.Source{Text: strings.NewReader(`tools: {"*": {shell: [command, cmd]}}`)})
	if err != nil {
		return err
	}
	return c.read(a, false, func(source history.Source, name string, _ *site) error {
		d, err := draft.Read(fromHere(source, draft.NamesFiles, anyFiles), c.Agent)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		text := d.String()
		if _, err := guard.Load(guard.Source{Name: "the draft", Text: strings.NewReader(text), Limits: a.limits()}); err != nil {
			return err
		}
		asJSON(a, struct {
			Policy  string `json:"policy"`
			Calls   int64  `json:"calls"`
			Refused int64  `json:"refused"`
			Unread  int64  `json:"unread"`
		}{text, d.Calls, d.Refused, d.Unread})
		if !a.JSON {
			a.text(text)
			a.notef("Drawn from %s in %s.", words.Count(d.Calls, "call"), name)
		}
		if d.Unread > 0 {
			a.notef("warning: %s could not be read, such as %s", words.Count(d.Unread, "call"), d.Fault)
		}
		return nil
	})
}

// Past holds the flags of a command that reads past calls.
type Past struct {
	Calls string `placeholder:"FILE" help:"Read calls from this file, one to a line, in place of a store or a server."`
	Agent string `env:"BRIDLE_AGENT" placeholder:"NAME" help:"Just this agent's recorded calls. In a file, the agent of calls that name none."`
	Since moment `placeholder:"TIME" help:"Just the calls recorded from this date, time or age, such as 2026-03-31 or 7d."`
}

// storeFlagged reports whether a flag, and not just a variable, names a store or a server.
func (a *app) storeFlagged() bool {
	return a.Data+a.Database+a.Server != os.Getenv("BRIDLE_DATA")+os.Getenv("BRIDLE_DATABASE")+os.Getenv("BRIDLE_SERVER")
}

// read runs fn on the calls, with progress. The site is nil for a file. requests is as in history.FromFile.
func (p Past) read(a *app, requests bool, fn func(source history.Source, name string, s *site) error) error {
	if p.Calls == "" {
		s, err := a.reader()
		if err != nil {
			return err
		}
		return fn(counted(history.FromLog(a.ctx, s, audit.Query{Agent: p.Agent, Since: p.Since.Time})), s.Store(), &s.site)
	}
	if a.storeFlagged() {
		return errors.New("both a file of calls and a store are named; give one of --calls, --data, --database and --server")
	}
	if !p.Since.IsZero() {
		return errors.New("a file does not say when its calls were made; leave out --since")
	}
	in, err := open(p.Calls)
	if err != nil {
		return fmt.Errorf("reading the calls: %w", err)
	}
	defer in.Close()
	return fn(counted(history.FromFile(in, a.limits(), requests)), nameOf(p.Calls), nil)
}

func counted(source history.Source) history.Source {
	return func(yield func(*history.Entry, error) bool) {
		working, done := newProgress("read %d calls"), int64(0)
		defer working.clear()
		for e, err := range source {
			done++
			if !yield(e, err) {
				return
			}
			working.show(done)
		}
	}
}

// fromHere gives this machine as the host of a file's wanted calls that name none, as `bridle guard`
// would. It goes by the first of the policies that reads a call's commands or paths.
func fromHere(source history.Source, wanted func(*call.Call) bool, policies ...*guard.Policy) history.Source {
	var callers []*local.Caller
	for _, p := range policies {
		callers = append(callers, local.NewCaller(p.Files, ""))
	}
	return func(yield func(*history.Entry, error) bool) {
		for e, err := range source {
			for _, here := range callers {
				if err != nil || e.Logged() || e.Call == nil || e.Host.Kind > jsonv.Null || !wanted(e.Call) {
					break
				}
				err = here.Locate(e.Call)
				e.Located = nil // Both versions are to see the same call.
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}
