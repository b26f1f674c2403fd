package script

import "strings"

// readJq looks for the few ways out that jq and yq have. A filter can neither define nor compute another.
func readJq(r *reader) {
	// yq splits a text in its own way, so its operators are sought in strings and comments too.
	r.require(!strings.Contains(r.rest, "envsubst"))
	calls := strings.Split(r.rest, "(")
	for _, before := range calls[:len(calls)-1] {
		before = strings.TrimRight(before, " \t\n")
		callee := strings.ToLower(before[len(strings.TrimRight(before, wordBytes)):])
		for _, word := range []string{"env", "load", "eval", "system"} {
			r.require(!strings.Contains(callee, word))
		}
	}
	r.split("", r.jqToken)
	for i, t := range r.tokens {
		key := r.is(i+1, ":") && r.is(i-1, "{ ,") && r.is(t.parent, "{") && t.text != "$ENV"
		named := r.at(i+1).kind == operand && has(plainVariables, r.at(i + 1).text[1:])
		r.require(!r.is(i, "env $ENV") || key || named)
		r.require(!r.is(i, "import include modulemeta load load_str eval system") || key)
	}
}

func (r *reader) jqToken() bool {
	switch {
	case r.comes("#"):
		r.require(!strings.Contains(r.line(), `\`)) // Versions differ on whether it continues the comment.
	case r.skip(`"`):
		r.quoted(`"`, false, `\(`, r.field(")"))
	case r.skip("."):
		r.emit(operand, "."+r.span(wordBytes))
	case r.skip("$"):
		r.require(r.comes(wordBytes))
		r.emit(name, "$"+r.span(wordBytes))
	default:
		return false
	}
	return true
}
