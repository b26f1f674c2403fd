package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// Trusts reports whether the policy trusts a tool's results.
func (p *Policy) Trusts(tool string) bool {
	t := p.Facts(strings.ToLower(tool))
	return tool != "" && t.Trusted && !t.Untrusted
}

// Reading says how to read an event for provenance.
func (p *Policy) Reading(e *call.Event) provenance.Reading {
	r := provenance.Reading{
		Trusted: e.Kind == intent.Prompt || p.Trusts(e.Tool), ReadOnly: e.Tool != "" && p.Facts(strings.ToLower(e.Tool)).onlyReads(),
		MoreFormats: p.Edition >= 2, Internal: p.isInternal,
	}
	for _, t := range p.Tools {
		r.Links, r.Stems = r.Links || t.ReadOnly, append(r.Stems, slices.Concat(t.AskedWith...)...)
	}
	return r
}

// Roles spells the declarations by which one tool's calls bear on the sources of another's: through the links
// in their results, and through what approving them vouches for. It is empty if there are none.
func (p *Policy) Roles() string {
	var all []string
	links := slices.ContainsFunc(p.Tools, func(t Tool) bool { return t.ReadOnly })
	for _, t := range p.Tools {
		if links && (t.ReadOnly || t.Writes || t.Irreversible || t.Shell != nil) {
			all = append(all, fmt.Sprintf("%q reads %t", t.Glob, t.onlyReads()))
		}
		if p.Edition >= 2 && (t.Destinations != nil || t.Targets != nil || t.Shell != nil || t.Ignore != nil) {
			all = append(all, fmt.Sprintf("%q %q %q %q %q", t.Glob, t.Destinations, t.Targets, t.Shell, t.Ignore))
		}
	}
	slices.Sort(all)
	return strings.Join(all, "\n")
}

// onlyReads reports whether the tool is declared readOnly, and nothing says otherwise.
func (t Tool) onlyReads() bool { return t.ReadOnly && !t.Writes && !t.Irreversible && t.Shell == nil }

// tracing reads a tool's readOnly and askedWith.
func (l *loader) tracing(n *doc.Node, t *Tool) {
	if readOnly := n.Get("readOnly"); l.Is(readOnly, "readOnly", jsonv.Bool) {
		t.ReadOnly, t.Writes = readOnly.Text == "true", readOnly.Text == "false"
		if t.ReadOnly && !t.onlyReads() {
			l.Fail(readOnly, "a tool that is not reversible, or that runs commands, does more than read; remove readOnly")
		}
	}
	var stems []string
	for _, item := range l.Texts(n.Get("askedWith"), "askedWith") {
		stems = append(stems, provenance.Stem(item.Text))
		if stems[len(stems)-1] == "" {
			l.Fail(item, "askedWith takes the starts of words, with no wildcard; write a list such as [delet, remov]")
		}
	}
	if stems == nil {
		return
	}
	t.AskedWith = [][]string{stems}
	if !l.namesProvenance {
		l.Warn(n.Get("askedWith"), "askedWith holds nothing while provenance is off; add provenance: balanced at the top of the policy")
	}
}
