package guard

import (
	"cmp"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// aimed reports whether the call goes somewhere, or acts on something, that the model chose.
func (k *Case) aimed() bool {
	return k.tool.Destinations != nil || k.tool.Targets != nil || k.call.Destination != "" ||
		k.destinations != nil || k.unclear.Cause != 0
}

// Sensitive reports whether what the call's session has seen can bear on the decision.
func (k *Case) Sensitive() bool {
	return k.policy.Provenance != provenance.Off &&
		(k.aimed() || k.tool.Irreversible || k.tool.AskedWith != nil || k.tool.Privileged() && !k.work.onlyReads())
}

// Untrusted returns the same call with its origin taken to be untrusted content.
func (k *Case) Untrusted() *Case {
	u := *k
	u.origin, u.trusted, u.env, u.evaluated = intent.UntrustedContent, k, nil, nil
	return &u
}

// Traced returns what needs a source once the session has read an untrusted result.
func (k *Case) Traced() provenance.Call {
	t := &tracer{Case: k, readOnly: k.policy.Facts(k.name).onlyReads(), roles: map[placed]provenance.Role{}}
	if k.aimed() {
		t.declared()
		t.add("a link in payload", provenance.InBody, "", provenance.Links(k.call.Payload)...)
		t.links()
	}
	return provenance.Call{Targets: t.targets, AskedWith: k.tool.AskedWith}
}

// A tracer gathers a call's targets.
type tracer struct {
	*Case
	// readOnly is the policy's word alone, so that no claim of the call's changes a role.
	readOnly bool
	targets  []provenance.Target
	// roles has that of each declared target.
	roles map[placed]provenance.Role
}

type placed struct {
	argument cond.Path
	dest.Dest
}

// exact returns the link that a declared argument's text is, if the call may follow one as it stood in a result.
func (t *tracer) exact(text string) string {
	if !t.readOnly || t.tool.Irreversible || t.call.Payload != "" {
		return ""
	}
	return provenance.Exact(text)
}

func (t *tracer) add(what string, role provenance.Role, link string, found ...dest.Dest) {
	if t.policy.Edition < 2 {
		role = ""
	}
	for _, d := range found {
		if d == (dest.Dest{}) || !t.policy.isInternal(d) {
			t.targets = append(t.targets, provenance.Target{What: what, Dest: d, Role: role, Link: link})
		}
	}
}

func (t *tracer) declared() {
	reaches, acts := provenance.Destination, provenance.ActedOn
	if t.readOnly {
		reaches, acts = provenance.Read, provenance.Read
	}
	fetches := t.work.onlyFetches()
	for _, d := range t.destinations {
		role := reaches
		if d.text == "" && fetches {
			role = provenance.Read
		}
		t.roles[placed{cond.Path(d.argument), d.Dest}] = role
		t.add("the destination in "+d.argument, role, t.exact(d.text), d.Dest)
	}
	if t.unclear.Cause != 0 {
		t.add("the destination in "+t.unclear.Argument, "", "", dest.Dest{})
	}
	for _, path := range t.tool.Targets {
		what := "the target in " + string(path)
		doubt := path.Each(t.call.Args, func(v jsonv.Value) {
			found := []dest.Dest{{}}
			if v.Kind == jsonv.String || v.Kind == jsonv.Number {
				found = provenance.Named(v.Text)
			}
			for _, d := range found {
				t.roles[placed{path, d}] = acts
			}
			t.add(what, acts, t.exact(v.Text), found...)
		})
		if doubt.Cause != 0 {
			t.add(what, "", "", dest.Dest{})
		}
	}
}

// onlyFetches reports whether a call's commands send nothing but their web requests.
func (w *work) onlyFetches() bool {
	sends := func(s *does.Step) bool { return s.Addresses != nil && !s.Only(does.Fetches, does.Reads, does.Writes) }
	return w != nil && !slices.ContainsFunc(w.lines, func(l *line) bool { return slices.ContainsFunc(l.Steps, sends) })
}

// links looks in declared arguments too: one link may carry another, and declaring must not loosen.
func (t *tracer) links() {
	shown, declared := map[string]string{}, t.tool.Steering()
	t.call.Args.Rewrite(func(path []jsonv.Step, text string, _ bool) string {
		links := provenance.Links(text)
		if links == nil {
			return text
		}
		key := path[0].Key
		if shown[key] == "" {
			shown[key] = "a link in " + call.Shown(key)
		}
		exact := ""
		if t.roleOf(links[0], path, declared) == provenance.Read { // It may be followed with the links that it carries.
			exact = t.exact(text)
		}
		for _, d := range links {
			t.add(shown[key], t.roleOf(d, path, declared), exact, d)
		}
		return text
	})
}

// roleOf gives a link the role of the declared argument that it is the host of, if any, and none if an approval ignores it.
func (t *tracer) roleOf(d dest.Dest, path []jsonv.Step, declared []cond.Path) provenance.Role {
	for _, argument := range declared {
		if !argument.Covers(path) {
			continue
		}
		// With no scheme, a host that stands alone is a plain name to package dest.
		if role := cmp.Or(t.roles[placed{argument, d}], t.roles[placed{argument, dest.Dest{Name: d.Name}}]); role != "" {
			return role
		}
	}
	if slices.ContainsFunc(t.tool.Ignore, func(name string) bool { return jsonv.SameFold(name, path[0].Key) }) {
		return ""
	}
	return provenance.InBody
}
