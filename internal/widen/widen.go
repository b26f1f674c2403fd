// Package widen finds out whether a new version of a policy is anywhere less strict than the old.
package widen

import (
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/jsonv"
	"github.com/bridle/bridle/internal/policyset"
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
type Play func(policy *policyset.Item, lines []jsonv.Value) (intent.Decision, error)

// Compare takes two guard policies or two action policies. With a nil old, it compares with having none.
func Compare(_, _ *policyset.Item, _ Play) Answer {
	return Answer{Widens: Unknown, Why: "the policies were not compared"}
}
