package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/internal/base/project"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/personal"
	"github.com/bridle/bridle/internal/entrance/summary"
	"github.com/bridle/bridle/internal/entrance/transcript"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// TranscriptsFlag names coding agents' transcripts.
type TranscriptsFlag struct {
	Transcripts []string `sep:"none" placeholder:"HOST|PATH" help:"Read a coding agent's own transcripts: a host's, those of all, or a file or folder."`
}

// defaultAge is how far back a host's own folder is read.
const defaultAge = 7 * 24 * time.Hour

// A pastWork is the transcripts that a command reads.
type pastWork struct {
	files []string
	since time.Time
	// policy returns the one for the project at a root.
	policy func(root string) (*guard.Policy, error)
}

func (f TranscriptsFlag) find(since time.Time) (w pastWork, _ error) {
	home, _ := os.UserHomeDir() // Without one, a host's folder is not found.
	var paths, folders []string
	for _, name := range f.Transcripts {
		for _, host := range transcript.Hosts() {
			if name == host || name == "all" {
				folders = append(folders, transcript.Folder(host, home))
				since = cmp.Or(since, time.Now().Add(-defaultAge))
			}
		}
		if name != "all" && transcript.Folder(name, home) == "" {
			paths = append(paths, name)
		}
	}
	w.since = since
	for _, path := range slices.Concat(folders, paths) {
		files, err := transcript.Files(path, since)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && slices.Contains(folders, path):
		case missing:
			return w, fmt.Errorf("--transcripts %s is neither a path, nor all, nor one of %s", path, strings.Join(transcript.Hosts(), ", "))
		case err != nil:
			return w, err
		default:
			w.files = append(w.files, files...)
		}
	}
	if w.files == nil {
		places := strings.Join(slices.Concat(folders, paths), ", ")
		return w, fmt.Errorf("there is no transcript of that age in %s; --since goes further back", places)
	}
	return w, nil
}

// A pastStep is a step as its hook would have put it, with the policy of its project.
type pastStep struct {
	transcript.Step
	transcript.Spelled
	policy *guard.Policy
}

// each runs fn on the steps. A call from before the time is left out, but not the results that a later one may rest on.
func (w pastWork) each(a *app, fn func(pastStep) bool) error {
	scratch, err := os.MkdirTemp("", "bridle-transcripts")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	sites := map[string]hook.Site{}
	working, calls := newProgress("read %d calls"), int64(0)
	defer working.clear()
	for step := range transcript.Read(a.ctx, w.files, w.since, a.limits()) {
		s := pastStep{Step: step}
		if _, known := sites[s.Start]; !known && s.Fault == nil {
			if sites[s.Start], err = w.siteAt(a, s.Start); err != nil {
				return err
			}
		}
		if s.Fault == nil {
			s.policy = sites[s.Start].Policy
			s.Spelled, s.Fault = s.Spell(a.ctx, sites[s.Start], a.limits(), scratch)
		}
		if s.Call != nil {
			calls++
			working.show(calls)
		}
		if (s.Call == nil || !s.Time.Before(w.since)) && !fn(s) {
			break
		}
	}
	return nil
}

// siteAt describes the project that a conversation began in, as it is now. With no folder that is the working directory's.
func (w pastWork) siteAt(a *app, start string) (site hook.Site, _ error) {
	m, err := local.Here()
	if err != nil {
		return site, err
	}
	if resolved, err := filepath.EvalSymlinks(start); err == nil && filepath.IsAbs(start) {
		m.Root = project.RootOf(resolved)
	} else if filepath.IsAbs(start) {
		m.Root = start
	}
	if site.Machine, err = a.protect(m); err == nil {
		site.Policy, err = w.policy(m.Root)
	}
	return site, err
}

// source is each for a replay. It ends after an error.
func (w pastWork) source(a *app) history.Source {
	return func(yield func(*history.Entry, error) bool) {
		err := w.each(a, func(s pastStep) bool {
			if s.Fault != nil {
				return yield(&history.Entry{Line: max(s.Line, 1), Cause: history.Unreadable, Why: nameOf(s.File) + ": " + s.Fault.Error()}, nil)
			}
			for _, event := range s.Events {
				if !yield(&history.Entry{Line: s.Line, Event: event}, nil) {
					return false
				}
			}
			return s.Call == nil || yield(&history.Entry{Line: s.Line, Revived: call.Revived{Call: s.Call, Hits: s.Call.Scan()}}, nil)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

type transcriptsResult struct {
	Policy      string    `json:"policy"`
	Since       time.Time `json:"since,omitzero"`
	Transcripts int       `json:"transcripts"`
	summary.Summary
	// Unread counts the lines and files that could not be read, and Fault is of the first.
	Unread int64  `json:"unread"`
	Fault  string `json:"fault,omitzero"`
}

// tryTranscripts says what a policy would have made of coding agents' past calls. It uses no store.
func (c *policyTestCmd) tryTranscripts(a *app, others []*policyset.Item) error {
	w, err := c.find(c.Since.Time)
	if err != nil {
		return err
	}
	result := transcriptsResult{Since: w.since}
	if result.Policy, w.policy, err = c.policyToTry(a); err != nil {
		return err
	}
	var tally summary.Tally
	var failed error
	stores, conversations := map[*guard.Policy]*decide.Memory{}, map[[2]string]bool{}
	err = w.each(a, func(s pastStep) bool {
		if s.Fault != nil {
			result.Unread++
			result.Fault = cmp.Or(result.Fault, call.Label(fmt.Sprintf("%s:%d: %s", s.File, s.Line, s.Fault)))
			return true
		}
		if stores[s.policy] == nil {
			var set *policyset.Set
			set, failed = policyset.With(s.policy, others)
			stores[s.policy] = decide.NewMemory(set)
		}
		if s.Call != nil {
			conversations[[2]string{s.Host, s.Call.Session}] = true
		}
		if failed == nil {
			s.judge(stores[s.policy], &tally)
		}
		return failed == nil
	})
	if err := cmp.Or(err, failed); err != nil {
		return err
	}
	result.Transcripts, result.Summary = len(conversations), tally.Summary()
	return a.showTranscripts(result)
}

func (s pastStep) judge(store *decide.Memory, tally *summary.Tally) {
	if s.Time.After(store.Now) {
		store.Now = s.Time
	}
	for _, event := range s.Events {
		store.Observe(event)
	}
	if s.Call != nil {
		j := store.Judge(s.Call, nil)
		place := summary.Place{Time: s.Time, File: nameOf(s.File), Line: s.Line}
		tally.Add(store.Decide(j), j.Tool, j.Conceal(j.Hits, func(string) string { return "" }).Value(), place)
	}
}

// policyToTry returns the one that is named, or else the person's for each project, or else the starter.
func (c *policyTestCmd) policyToTry(a *app) (name string, _ func(root string) (*guard.Policy, error), err error) {
	var p *guard.Policy
	switch home, _ := a.home(); {
	case len(c.Paths) > 1:
		err = errors.New("with --transcripts, name one policy")
	case len(c.Paths) == 1:
		name = nameOf(c.Paths[0])
		p, err = a.loadPolicy(c.Paths[0])
	case a.isSetUp():
		return personal.BaseFile(home), func(root string) (*guard.Policy, error) {
			return personal.FilesOf(home, root).InEffect(a.limits(), nil)
		}, nil
	default:
		name = "the starter"
		p, err = guard.Load(guard.Source{Name: name, Text: strings.NewReader(hook.Starter), Limits: a.limits()})
	}
	return name, func(string) (*guard.Policy, error) { return p, nil }, err
}

func (a *app) showTranscripts(r transcriptsResult) error {
	if r.Calls == 0 {
		return errors.New(strings.TrimSuffix("these transcripts have no call that can be read, of that age; "+r.Fault, "; "))
	}
	asJSON(a, r)
	a.line("Policy    %s", r.Policy)
	if r.Since.IsZero() {
		a.line("Read      %s", words.Count(r.Transcripts, "transcript"))
	} else {
		a.line("Read      %s, since %s", words.Count(r.Transcripts, "transcript"), r.Since.Local().Format(dayAndTime))
	}
	a.summary(r.Summary)
	if r.Unread > 0 {
		a.notef("warning: %s could not be read, such as %s", words.Count(r.Unread, "line"), r.Fault)
	}
	return nil
}
