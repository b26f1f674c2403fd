package guard

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/cond"
)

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
