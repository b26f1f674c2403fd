package guard

import (
	"fmt"
	"strings"

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/rules/cond"
)

func (l *loader) unknownOperator(path cond.Path, op, operand *doc.Node) {
	switch fix := suggest.Comparison(op.Text); {
	case fix != "":
		l.Fail(op, fmt.Sprintf("unknown operator %q; %s", op.Text, fix))
	case operand.Kind == jsonv.Object && suggest.Synonym(op.Text, operators) == "":
		l.Fail(op, fmt.Sprintf("unknown operator %q; write a nested argument with a dot, as in %s.%s", op.Text, path, op.Text))
	default:
		l.UnknownKey(op, "operator", operators)
	}
}

// runOnKey warns of a line such as `amount {gt: 100}`, which YAML reads as the key "amount {gt" with the text "100}".
func (l *loader) runOnKey(key *doc.Node) {
	name, _, runsOn := strings.Cut(key.Text, "{")
	if !runsOn || strings.Contains(key.Text, "}") {
		return
	}
	missing := "a colon"
	if strings.HasSuffix(name, ":") {
		missing = "a space"
	}
	l.Warn(key, fmt.Sprintf("%s is missing before the {, so this looks for an argument named %q", missing, key.Text))
}

// bareValue warns of one that reads as a comparison. It is legal, and means that very text.
func (l *loader) bareValue(path cond.Path, n *doc.Node) {
	if fix := suggest.Comparison(n.Text); fix != "" && n.Kind == jsonv.String {
		l.Warn(n, fmt.Sprintf("this matches only if %s is the text %q; %s, or for the text, eq", path, n.Text, fix))
	} else if n.Folded && n.Text == "" { // YAML takes the digit of >5 for a depth of indentation.
		l.Warn(n, fmt.Sprintf(`> starts a folded text, so this matches only if %s is empty; to compare, use the operator "gt"`, path))
	}
}

// noValue refuses an argument that has none. In {amount > 100}, YAML takes the whole comparison for the argument's name.
func (l *loader) noValue(path cond.Path, n *doc.Node) {
	fix := "give one, or write {eq: null}"
	if end := strings.IndexAny(string(path), " :<>=!"); end > 0 {
		rest := strings.TrimLeft(string(path[end:]), " :")
		fix = fmt.Sprintf("put a colon and a space after %q", path[:end])
		if compare := suggest.Comparison(rest); compare != "" {
			fix += ", and " + compare
		}
	}
	l.Fail(n, fmt.Sprintf("%s has no value; %s", path, fix))
}
