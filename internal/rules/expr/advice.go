package expr

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// spellings gives CEL's operator for those of other languages.
var spellings = map[string]string{
	"and": "&&", "&": "&&", "or": "||", "|": "||", "not": "!",
	"=": "==", "===": "==", "eq": "==", "is": "==", "equals": "==", "!==": "!=", "<>": "!=", "≠": "!=", "ne": "!=",
	"gt": ">", "gte": ">=", "=>": ">=", "≥": ">=", "lt": "<", "lte": "<=", "=<": "<=", "≤": "<=",
}

// token matches a string, a dotted name, or a run of symbols.
var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w.]+|[=<>!&|≥≤≠]+`)
})

// advice returns what to add to CEL's own account of a fault. variables words those that the expression can read.
func advice(cause, source, variables string) string {
	if rest, ok := strings.CutPrefix(cause, "undeclared reference to '"); ok {
		name, _, _ := strings.Cut(rest, "'")
		reads := "; this expression reads " + variables + ", and calls CEL's standard and string functions"
		if !strings.Contains(source, name+"(") && !strings.Contains(source, name+".") {
			return reads + "; for an argument, write args." + name
		}
		return reads
	}
	if strings.HasSuffix(cause, "'(int, double)'") || strings.HasSuffix(cause, "'(double, int)'") {
		return "; write the whole numbers with a point, as in 2.0, or wrap an integer in double()"
	}
	if strings.HasPrefix(cause, "Syntax error") {
		words := token().FindAllString(source, -1)
		for _, word := range words {
			if operator := spellings[strings.ToLower(word)]; operator != "" {
				return fmt.Sprintf("; in an expression, write %s for %q", operator, word)
			}
		}
		if len(words) == 2 && source == words[0]+" "+words[1] && !strings.ContainsAny(source, "=<>!&|") {
			return "; if this is an argument and its value, a colon is missing between them"
		}
	}
	return ""
}
