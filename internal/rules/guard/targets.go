package guard

import (
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// Trusts reports whether the policy trusts a tool's results.
func (p *Policy) Trusts(tool string) bool {
	t := p.Facts(strings.ToLower(tool))
	return tool != "" && t.Trusted && !t.Untrusted
}

// TrustsEvent reports whether an event is the user's words, or a result that the policy trusts.
func (p *Policy) TrustsEvent(e *call.Event) bool { return e.Kind == intent.Prompt || p.Trusts(e.Tool) }

// aimed reports whether the call goes somewhere, or acts on something, that the model chose.
func (k *Case) aimed() bool {
	return k.tool.Destinations != nil || k.tool.Targets != nil || k.call.Destination != "" ||
		k.destinations != nil || k.unclear.Cause != 0
}

// Sensitive reports whether what the call's session has seen can bear on the decision.
func (k *Case) Sensitive() bool {
	return k.policy.Provenance != provenance.Off && (k.aimed() || k.tool.Irreversible || k.tool.Privileged() && !k.work.onlyReads())
}

// Untrusted returns the same call with its origin taken to be untrusted content.
func (k *Case) Untrusted() *Case {
	u := *k
	u.origin, u.trusted, u.env, u.evaluated = intent.UntrustedContent, k, nil, nil
	return &u
}

// Targets returns what needs a source once the session has read an untrusted result.
func (k *Case) Targets() []provenance.Target {
	if !k.aimed() {
		return nil
	}
	var targets []provenance.Target
	add := func(what string, found ...dest.Dest) {
		for _, d := range found {
			if d == (dest.Dest{}) || !k.policy.isInternal(d) {
				targets = append(targets, provenance.Target{What: what, Dest: d})
			}
		}
	}
	for _, d := range k.destinations {
		add("the destination in "+d.argument, d.Dest)
	}
	if k.unclear.Cause != 0 {
		add("the destination in "+k.unclear.Argument, dest.Dest{})
	}
	for _, path := range k.tool.Targets {
		what := "the target in " + string(path)
		doubt := path.Each(k.call.Args, func(v jsonv.Value) {
			if v.Kind == jsonv.String || v.Kind == jsonv.Number {
				add(what, provenance.Named(v.Text)...)
			} else {
				add(what, dest.Dest{})
			}
		})
		if doubt.Cause != 0 {
			add(what, dest.Dest{})
		}
	}
	add("a link in payload", provenance.Links(k.call.Payload)...)
	k.links(add)
	return targets
}

// links looks in declared arguments too: one link may carry another, and declaring must not loosen.
func (k *Case) links(add func(what string, found ...dest.Dest)) {
	shown := map[string]string{}
	k.call.Args.Rewrite(func(path []jsonv.Step, text string, _ bool) string {
		if links := provenance.Links(text); links != nil {
			key := path[0].Key
			if shown[key] == "" {
				shown[key] = "a link in " + call.Shown(key)
			}
			add(shown[key], links...)
		}
		return text
	})
}
