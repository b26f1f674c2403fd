package console

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// plainNumber has no exponent and no leading zero.
	plainNumber = regexp.MustCompile(`^(-?)([1-9][0-9]*)(\.[0-9]+)?$`)
	nameWord    = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

	amountWords = strings.Fields(`amount total subtotal sum price cost balance fee salary
		budget limit tax discount revenue spend quantity qty count cents dollars euros pounds usd eur gbp jpy chf`)
	// These say how a thing is measured, and leave it to the name before them to say what it is.
	neutralWords = strings.Fields(`value max min minor units net gross due paid in gt gte lt lte eq`)
)

// grouped puts commas in the whole part of a decimal number. It works on the text, so no digit changes.
// Anything else is returned as it is.
func grouped(number string) string {
	parts := plainNumber.FindStringSubmatch(number)
	if parts == nil {
		return number
	}
	var whole strings.Builder
	for i, digit := range parts[2] {
		if i > 0 && (len(parts[2])-i)%3 == 0 {
			whole.WriteByte(',')
		}
		whole.WriteRune(digit)
	}
	return parts[1] + whole.String() + parts[3]
}

// namesAmount reports whether a field's path ends in a word for an amount, as refundTotal and price.value do, and payment_id does not.
// A number of any other name may be an id, a year or a postcode.
func namesAmount(path string) bool {
	for _, word := range slices.Backward(nameWord.FindAllString(path, -1)) {
		word = strings.ToLower(word)
		if !slices.Contains(neutralWords, word) {
			return slices.Contains(amountWords, word) || slices.Contains(amountWords, strings.TrimSuffix(word, "s"))
		}
	}
	return false
}

// ungrouped lets an amount be searched for as it is shown.
func ungrouped(text string) string {
	if digits := strings.ReplaceAll(text, ",", ""); grouped(digits) == text {
		return digits
	}
	return text
}

// statedNumber finds a name with its value, and any limit, in a line of an explanation. It takes quoted text whole, to pass over it.
var statedNumber = regexp.MustCompile("`[^`]*`" + `|"(?:[^"\\]|\\.)*"?|` +
	`([\w.]+)( is | )(-?\d(?:[\w.+]*\w)?)(?:( is (?:not )?(?:above|below|at least|at most) )(-?\d(?:[\w.+]*\w)?))?`)

// groupedIn groups the amounts in such a line.
func groupedIn(line string) string {
	return statedNumber.ReplaceAllStringFunc(line, func(found string) string {
		parts := statedNumber.FindStringSubmatch(found)
		if !namesAmount(parts[1]) {
			return found
		}
		return parts[1] + parts[2] + grouped(parts[3]) + parts[4] + grouped(parts[5])
	})
}
