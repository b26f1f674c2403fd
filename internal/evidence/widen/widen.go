// Package widen finds out whether a new version of a policy is anywhere less strict than the old.
//
// It splits each part of a call at the constants that the two versions mention, describes both
// verdicts as formulas over those cells, and has a solver look for a call on which they differ the
// wrong way. What it cannot model is a variable that may take any value, so finding nothing is a
// proof. What it finds is made into a call and put to the real engine, and is no answer until that agrees.
package widen

import (
	"reflect"
	"slices"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// The answers.
const (
	No      = "no"
	Yes     = "yes"
	Unknown = "unknown"
)

// An Answer says whether some call would get a less severe verdict, or need a weaker approval.
type Answer struct {
	// Widens is No, which is a proof, Yes or Unknown.
	Widens string
	// Example comes with Yes: an intent, a list of lines that ends in one, or an action policy's request.
	Example jsonv.Value
	// Why says what the example shows, or what stands in the way of an answer.
	Why string
}

// Play has the real engine decide lines of intents and events under a guard policy, on an
// empty store that is then dropped. It returns the decision on the last, which is an intent.
// An earlier one may have an outcome. With the zero time, it is an error for a rule to read the time.
type Play func(policy *policyset.Item, lines []jsonv.Value, now time.Time) (intent.Decision, error)

// maxWork is a count of steps and not a time, so that an answer is the same on every machine.
const maxWork = 50_000_000

const tooMuchWork = "the analysis reached its work limit; change fewer rules or patterns at a time"

// Compare takes two guard policies or two action policies, and whatever else is in effect beside
// them. With a nil old, it compares with having none.
func Compare(old, next *policyset.Item, beside []*policyset.Item, play Play) Answer {
	return compare(old, next, beside, play, new(maxWork))
}

// compare takes its steps from work.
func compare(old, next *policyset.Item, beside []*policyset.Item, play Play, work *int) Answer {
	var answer Answer
	var err error
	switch {
	case next.Guard != nil && (old == nil || old.Guard != nil):
		answer, err = newComparison(old, next, beside, play, work).answer()
	case next.Action != nil && old == nil:
		answer, err = compareActions(new(action.Policy), next.Action, work)
	case next.Action != nil && old.Action != nil:
		answer, err = compareActions(old.Action, next.Action, work)
	default:
		return Answer{Widens: Unknown, Why: "these are not two policies of one kind"}
	}
	if answer.Widens != Yes && (err != nil || *work < 0) {
		return Answer{Widens: Unknown, Why: tooMuchWork}
	}
	if answer.Widens == No && next.Guard != nil {
		if why := unfollowed(newVersion(old), newVersion(next)); why != "" {
			return Answer{Widens: Unknown, Why: why}
		}
	}
	for _, it := range []*policyset.Item{old, next} {
		if it == nil || answer.Widens != No {
			continue
		}
		if names := append(unmodelled(reflect.ValueOf(it.Guard)), unmodelled(reflect.ValueOf(it.Action))...); names != nil {
			return Answer{Widens: Unknown, Why: "the policy uses a setting that the analysis does not follow (" + names[0] + ")"}
		}
	}
	return answer
}

// weaker reports whether some people could meet the requirements in next, and not those in old.
func weaker(next, old []intent.Requirement) bool {
	return slices.ContainsFunc(old, func(was intent.Requirement) bool {
		return !slices.ContainsFunc(next, func(is intent.Requirement) bool { return ensures(is, was) })
	})
}

func ensures(met, other intent.Requirement) bool {
	return met.Quorum >= other.Quorum && (other.Role == "" || other.Role == met.Role)
}
