package changes

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/runs"
	"github.com/bridle/bridle/internal/evidence/policydiff"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/tasks/model"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/schema"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// weighSpec says who gains which task, where the server will send what, and what else differs.
// It answers "no" just where agents lose tasks and nothing else changes.
func weighSpec(ctx context.Context, d draft) (*intent.Evidence, error) {
	next, err := spec.Unpack(d.item.Content, d.Limits)
	if err != nil {
		return nil, err
	}
	ev, grants := &intent.Evidence{Widens: widen.Unknown}, grantsOf(next)
	before := runs.AllGrants(d.state.Control)[next.Name]
	gains := changesOf(grants, before, "gains")
	why := slices.Concat([]string{destination(next)}, gains, changesOf(before, grants, "loses"))
	ev.Diff = grantEdits(before, grants)

	old, err := d.replacedSpec(ctx)
	switch {
	case refusal.Is(err): // A new version is the way to replace a damaged one.
		why = append(why, "the version in effect cannot be compared: "+err.Error())
	case err != nil:
		return nil, err
	case old == nil:
		ev.Widens = widen.Yes
	case destination(old.Spec) != destination(next):
		ev.Widens, why[0] = widen.Yes, fmt.Sprintf("the destination changes: %s (until now, %s)", why[0], destination(old.Spec))
	case jsonv.Equal(withoutAgents(old.Spec), withoutAgents(next)):
		ev.Widens = widen.No
	default:
		why = append(why, "what the rest of the diff does to answers is not analysed")
	}
	if old != nil {
		ev.Diff = append(ev.Diff, specEdits(old.Spec, next)...)
	}
	if gains != nil {
		ev.Widens = widen.Yes
	}
	if !runs.SpecsAreGoverned(d.state.Control) {
		why = append(why, "this is the store's first spec, so none from a file will run on it again")
	}
	ev.Why = strings.Join(why, "; ")
	return ev, nil
}

// replacedSpec returns nil if none is in effect.
func (d draft) replacedSpec(ctx context.Context) (*run.Runner, error) {
	base, _ := changeOf(d.state.Control, d.ch.Base)
	if base.Kind != intent.TaskSpec {
		return nil, nil
	}
	return access.Read(ctx, d.Log, identity.Propose, func(v access.View) (*run.Runner, error) { return d.runner(v, base) })
}

// destination says in words what leaves the server. The checker is told so every time.
func destination(s *spec.Spec) string {
	service, live := s.Provider.(*model.Service)
	if !live {
		return "a script in the spec gives the answers, and no model is asked"
	}
	text := "the server sends each input to " + service.BaseURL
	if service.KeyEnv != "" {
		text = fmt.Sprintf("the server sends the secret in its variable %s, and each input, to %s", service.KeyEnv, service.BaseURL)
	}
	if u, err := url.Parse(service.BaseURL); err == nil && u.Scheme != "https" {
		text += ", unencrypted"
	}
	return text
}

// byAgent turns grants round, to the sorted tasks of each name or glob.
func byAgent(grants runs.Grants) map[glob.Glob][]string {
	tasks := map[glob.Glob][]string{}
	for _, task := range slices.Sorted(maps.Keys(grants)) {
		for _, agent := range grants[task] {
			tasks[agent] = append(tasks[agent], task)
		}
	}
	return tasks
}

func whom(agent glob.Glob) string {
	switch {
	case agent.Literal():
		return "agent " + string(agent)
	case agent == "*":
		return "every agent"
	}
	return "any agent named " + string(agent)
}

// changesOf lists what some grants give that others do not. A glob that matches another's text covers all that the other matches.
func changesOf(some, others runs.Grants, verb string) (found []string) {
	tasks := byAgent(some)
	for _, agent := range slices.Sorted(maps.Keys(tasks)) {
		extra := slices.DeleteFunc(tasks[agent], func(task string) bool { return glob.Any(others[task], string(agent)) })
		for i, task := range extra {
			var shared []string
			for _, other := range others[task] {
				if other.Overlaps(agent) {
					shared = append(shared, string(other))
				}
			}
			if shared != nil {
				extra[i] += " (but for " + strings.Join(shared, ", ") + ")"
			}
		}
		if len(extra) > 0 {
			found = append(found, fmt.Sprintf("%s %s %s", whom(agent), verb, strings.Join(extra, ", ")))
		}
	}
	return found
}

func grantEdits(old, next runs.Grants) []intent.Edit {
	parts := func(grants runs.Grants) jsonv.Value {
		var keys []string
		var items []jsonv.Value
		for agent, tasks := range byAgent(grants) {
			keys, items = append(keys, "tasks of "+whom(agent)), append(items, jsonv.NewStrings(tasks))
		}
		return jsonv.NewObject(keys, items)
	}
	return policydiff.Members(parts(old), parts(next))
}

// withoutAgents returns a spec's content, less what grantEdits shows.
func withoutAgents(s *spec.Spec) jsonv.Value {
	content := jsonv.Own(s.Content)
	tasks := content.Get("spec").Get("tasks")
	var items []jsonv.Value
	for _, task := range tasks.Items() {
		items = append(items, task.With("agents", jsonv.Value{}))
	}
	return content.With("spec", content.Get("spec").With("tasks", jsonv.NewObject(tasks.Keys(), items)))
}

// specEdits compares prompts and schemas by their task, so that a file of a new name is compared with the one that it replaces.
func specEdits(old, next *spec.Spec) []intent.Edit {
	edits := policydiff.Within("", withoutAgents(old).Get("spec"), withoutAgents(next).Get("spec"))
	for _, name := range slices.Sorted(maps.Keys(next.Tasks)) {
		was, is := old.Tasks[name], next.Tasks[name]
		if was == nil {
			was = new(spec.Task)
		}
		edits = append(edits, policydiff.Lines("prompt of "+name, was.PromptText, is.PromptText)...)
		edits = append(edits, policydiff.Within("input of "+name, sourceOf(was.Input), sourceOf(is.Input))...)
		edits = append(edits, policydiff.Within("output of "+name, sourceOf(was.Output), sourceOf(is.Output))...)
	}
	return edits
}

func sourceOf(s *schema.Schema) jsonv.Value {
	if s == nil {
		return jsonv.Value{}
	}
	return s.Source
}

func (d draft) weighSpecRetirement() *intent.Evidence {
	grants := runs.AllGrants(d.state.Control)[d.ch.Of.Name]
	why := append(changesOf(grants, nil, "loses"), "runs under way will be blocked, and escalated ones can only be rejected")
	return &intent.Evidence{Widens: widen.No, Why: strings.Join(why, "; "), Diff: grantEdits(grants, nil)}
}
