package console

import (
	"regexp"
	"strings"
	"time"
)

// A sentence is one of the engine's, with any time in it set apart, so that the page can show that in the reader's zone.
type sentence struct {
	Text string
	At   time.Time
	Rest string
}

var (
	budgetLimit = regexp.MustCompile(`[Bb]udget \S+ of [\d.]+ `)
	roomAt      = regexp.MustCompile(`^(.*? room at )([\dT:-]+Z)(.*)$`)
)

// sentenceOf groups the limit of a budget, and finds when that will have room. It leaves alone a line that quotes a call.
func sentenceOf(line string) sentence {
	if strings.ContainsAny(line, "\"`") {
		return sentence{Text: line}
	}
	line = budgetLimit.ReplaceAllStringFunc(line, func(found string) string {
		words := strings.Split(found, " ")
		words[3] = grouped(words[3])
		return strings.Join(words, " ")
	})
	if parts := roomAt.FindStringSubmatch(line); parts != nil {
		if at, err := time.Parse(time.RFC3339, parts[2]); err == nil {
			return sentence{parts[1], at, parts[3]}
		}
	}
	return sentence{Text: line}
}
