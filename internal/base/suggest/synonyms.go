package suggest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// comparisons has, on each line, an operator of guard policies and then what people write for it, as simplify leaves that.
const comparisons = `
gt > greater greaterthan isgreaterthan more morethan above over exceeds larger largerthan bigger biggerthan higher higherthan
gte >= => ≥ ge gteq min minimum atleast greaterorequal greaterequal greaterthanorequal greaterthanorequalto greaterthaninclusive
lt < less lessthan islessthan fewer fewerthan below under smaller smallerthan lower lowerthan
lte <= =< ≤ le lteq max maximum atmost upto lessorequal lessequal lessthanorequal lessthanorequalto lessthaninclusive
eq = == === equal equals equalto is
ne != !== <> ≠ neq not noteq notequal notequals notequalto isnot`

// others is the same for the rest of the words in policies.
const others = `
in oneof anyof isin among within
notin nin noneof !in
startswith prefix beginswith hasprefix
matches regex regexp pattern like contains includes endswith suffix =~ ~
exists present defined isset required
block deny denied reject refuse forbid disallow
allow permit accept
hold ask review confirm escalate approval requireapproval
redact mask scrub
observe monitor audit dryrun watch shadow
when if where condition conditions args
unless except exceptions exclude
id name
reason description message why
approver role reviewer
quorum approvals
expires ttl timeout expiry
sendsto destination destinations
runs command commands
touches path paths
defaultaction default
limit max maximum cap
per window period every
budgets limits ratelimits
untrustedcontent untrusted
hour hourly
day daily
week weekly
month monthly`

// Synonym returns the known name that means what word does, or "".
func Synonym(word string, known []string) string {
	word = strings.TrimPrefix(simplify(word), "$")
	for line := range strings.Lines(comparisons + others) {
		same := strings.Fields(line)
		if !slices.Contains(same, word) {
			continue
		}
		for _, meant := range slices.Concat([]string{word}, same) {
			if at := slices.IndexFunc(known, func(name string) bool { return simplify(name) == meant }); at >= 0 {
				return known[at]
			}
		}
	}
	return ""
}

// MisspeltSynonym is Synonym for a word that has a slip in it too.
func MisspeltSynonym(word string, known []string) string {
	long := slices.DeleteFunc(strings.Fields(comparisons+others), func(name string) bool { return len(name) < 5 })
	return Synonym(Near(word, long), known)
}

// comparison matches a symbol and what follows it, or words and then a number.
var comparison = sync.OnceValue(func() *regexp.Regexp {
	const number = `[-$€£]?\d[\d.,_]*`
	return regexp.MustCompile(`^(?:([<>=!≥≤≠]{1,3})[ :]*(` + number + `|['"]?[\w.]+['"]?)|([A-Za-z][A-Za-z _]{0,30})[ :]+(` + number + `))` +
		`(?:\s*(?:$|[}#])|, )`)
})

// Comparison words the fix for a text that starts like "> 100" or "at least 5", and returns "" for any other.
func Comparison(text string) string {
	m := comparison().FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	operator, operand := Synonym(m[1]+m[3], []string{"gt", "gte", "lt", "lte", "eq", "ne"}), m[2]+m[4]
	if operator == "" {
		return ""
	}
	if len(operand) > 12 || strings.Trim(operand, "-.0123456789") != "" {
		operand = "…" // It may be a secret, or a number that can be read in several ways.
	}
	return fmt.Sprintf("to compare, use the operator %q, as in {%[1]s: %s}", operator, operand)
}
