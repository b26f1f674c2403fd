package guard

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
)

// mask prepares the form in which the call may be released, given the redact rules that
// match. It blocks the call if a mask would change where it goes or what it acts on.
func (k *Case) mask(ruling *Ruling, rules []ground) {
	var names []string
	for _, g := range rules {
		if g.rule.Carrying == nil {
			names = append(names, detect.Secret, detect.PII)
		}
		names = append(names, g.rule.Carrying...)
	}
	if names == nil {
		return
	}
	for _, f := range k.unscanned {
		if named(names, f) && isMaskable(f.Category) {
			ruling.Block(intent.CodeCannotRedact, "a redact rule matched, and detector "+f.Kind+" gave no answer")
			return
		}
	}
	var hits []call.Hit
	for _, hit := range k.hits {
		hit.Findings = slices.DeleteFunc(slices.Clone(hit.Findings), func(f intent.Finding) bool {
			return !named(names, f) || !isMaskable(f.Category)
		})
		if len(hit.Findings) == 0 {
			continue
		}
		if f := hit.Findings[0]; k.steers(hit) {
			ruling.Block(intent.CodeCannotRedact,
				"a redact rule would mask "+f.Kind+" in "+hit.Field()+", which says where the call goes or what it acts on")
			return
		}
		hits = append(hits, hit)
	}
	if hits != nil {
		masked := k.call.Replace(hits, func(hit call.Hit) string { return detect.Redact(hit.Text, hit.Findings) })
		ruling.Args, ruling.Payload, ruling.masks = masked.Args.Literal(), masked.Payload, slices.Clone(rules)
	}
}

// steers reports whether a text says where the call goes or what it acts on.
func (k *Case) steers(hit call.Hit) bool {
	return hit.Part == "target" || k.addresses(hit) || under(k.tool.Steering(), hit)
}

func (k *Case) addresses(hit call.Hit) bool {
	return hit.Part == "destination" || under(k.tool.Destinations, hit)
}

func under(arguments []cond.Path, hit call.Hit) bool {
	return hit.Part == "args" && slices.ContainsFunc(arguments, func(p cond.Path) bool { return p.Covers(hit.Path()) })
}

// Steering lists the arguments that say what a call does, or where.
func (t Tool) Steering() []cond.Path {
	return slices.Concat(t.Destinations, t.Targets, t.Shell, t.Paths)
}

func within(arguments []cond.Path, name string) bool {
	return slices.ContainsFunc(arguments, func(p cond.Path) bool {
		top, _, _ := strings.Cut(string(p), ".")
		return jsonv.SameFold(top, name)
	})
}

func (l *loader) ignored(n *doc.Node, t Tool) (names []string) {
	for _, item := range l.Texts(n, "ignore") {
		if strings.ContainsAny(item.Text, ".*") {
			l.Fail(item, "ignore takes whole arguments by name, with no dot or wildcard")
		} else if within(t.Steering(), item.Text) {
			l.Fail(item, "this argument says what the call does, so an approval must cover it; remove it from ignore")
		}
		names = append(names, item.Text)
	}
	return names
}

// Ignored lists the arguments that an approval of the call does not cover. One that another
// declaration or a budget reads is covered all the same, as is all that an action policy sees.
func (k *Case) Ignored() []string {
	if k.tool.Ignore == nil || k.tool.Bindings != nil {
		return nil
	}
	read := k.tool.Steering()
	for _, b := range k.policy.Budgets {
		read = append(read, b.Sum, b.Argument())
	}
	return slices.DeleteFunc(slices.Clone(k.tool.Ignore), func(name string) bool { return within(read, name) })
}
