package draft

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// What counts as evidence: a range needs minNumbers values. A set has up to maxChoices
// values, each seen twice, and minPerChoice times as many calls, but at least minChosen.
const (
	minNumbers   = 3
	maxChoices   = 8
	minPerChoice = 5
	minChosen    = 10
	maxName      = 64
)

var (
	plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)
	// A choice is a word in one case, as programs' constants are and people's names are not.
	choice    = regexp.MustCompile(`^(?:[a-z][a-z_-]{0,23}|[A-Z][A-Z_-]{0,23})$`)
	nameWords = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// personal holds the words of names whose values may be about a person, or mere labels.
	personal = strings.Fields(`id ids uid uuid number no num code key token secret password passwd pass pin otp auth session
		name names firstname lastname surname username nickname user users login handle owner author assignee reviewer by to from cc
		customer client employee patient member passenger person contact recipient sender account email mail phone
		address street city town zip zipcode postcode country nationality location lat lon lng latitude longitude
		age dob birth birthday gender sex religion ethnicity race salary income diagnosis condition medication
		date time timestamp at year month day query q search text message body subject title note comment content`)
)

// An argument is what a tool's calls had under one key, in any case.
type argument struct {
	name string
	seen int64
	kind jsonv.Kind
	// respelled says that its key varied, and free that its values have no bound which can be written.
	respelled, free bool
	// wordy says that it was ever more than a number or a flag.
	wordy       bool
	least, most float64
	choices     map[string]int64
}

func newArgument(name string) *argument {
	isPersonal := func(word string) bool { return slices.Contains(personal, strings.ToLower(word)) }
	private := slices.ContainsFunc(nameWords.FindAllString(name, -1), isPersonal)
	return &argument{name: name, free: private || roleOf(name) != "" || !plainName.MatchString(name), choices: map[string]int64{}}
}

// add is told whether the detectors found something in the key or the value.
func (a *argument) add(key string, v jsonv.Value, found bool) {
	a.seen++
	if a.seen == 1 {
		a.kind = v.Kind
	}
	a.respelled = a.respelled || key != a.name
	a.wordy = a.wordy || v.Kind != jsonv.Number && v.Kind != jsonv.Bool && v.Kind != jsonv.Null
	switch {
	case a.free || found || a.respelled || v.Kind != a.kind:
		a.free = true
	case v.Kind == jsonv.Number:
		a.least, a.most = min(a.least, v.Float()), max(a.most, v.Float())
		a.free = v.Blurred() || math.Abs(v.Float()) >= 1e9
	case v.Kind == jsonv.Bool, v.Kind == jsonv.String && choice.MatchString(v.Text):
		a.choices[v.Text]++
		a.free = len(a.choices) > maxChoices
	default:
		a.free = true
	}
}

// A bound is the operators that an argument's values all met, and those that none did.
type bound struct {
	within  string
	outside []string
}

func (a *argument) bound() (b bound, ok bool) {
	if a.free {
		return b, false
	}
	if a.kind == jsonv.Number {
		least, most := roundOut(a.least), roundOut(a.most)
		return bound{fmt.Sprintf("gte: %s, lte: %s", least, most), []string{"lt: " + least, "gt: " + most}}, a.seen >= minNumbers
	}
	values := slices.Sorted(maps.Keys(a.choices))
	ok = a.seen >= max(minChosen, minPerChoice*int64(len(values))) && slices.Min(slices.Collect(maps.Values(a.choices))) > 1
	if a.kind == jsonv.Bool {
		return bound{"eq: " + values[0], []string{"ne: " + values[0]}}, ok && len(values) == 1
	}
	return bound{"in: " + list(values), []string{"notIn: " + list(values)}}, ok
}

// roundOut moves a number away from zero, to a whole one with one significant digit. That
// leaves some room, and quotes no value.
func roundOut(x float64) string {
	size, unit := math.Ceil(math.Abs(x)), 1.0
	for size > 10*unit {
		unit *= 10
	}
	size = math.Ceil(size/unit) * unit
	if x < 0 {
		size = -size
	}
	return strconv.FormatFloat(size, 'f', -1, 64)
}
