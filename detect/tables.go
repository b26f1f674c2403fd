package detect

import (
	"sync"

	"github.com/bridle/bridle/detect/internal/phrase"
)

// An anchor starts a matcher wherever its keyword begins a word, or begins with a symbol.
type anchor struct {
	keyword string // At least two bytes.
	anyCase bool
	// match is given the keyword's span.
	match func(s *scanner, start, end int)
}

// tables holds what is compiled from the package's lists. It never changes once built.
type tables struct {
	// index leads from the first two bytes of a keyword to its group in anchors.
	// Group 0 is empty.
	index   [1 << 14]uint8
	anchors [][]anchor

	grammar      *phrase.Grammar
	ibanLengths  wordTable[uint8]
	cues         wordTable[cue]
	nameWords    wordTable[nameWord]
	placeholders wordTable[placeholderWord]
	shells       wordTable[uint8]
}

// sharedTables builds them on first use, so that a process that inspects nothing pays nothing.
var sharedTables = sync.OnceValue(buildTables)

func newScanner() *scanner {
	t := sharedTables()
	return &scanner{tables: t, phrases: t.grammar.NewReader(), tried: make([]int, len(tokenFormats))}
}

func buildTables() *tables {
	t := &tables{
		anchors:      [][]anchor{nil},
		grammar:      phrase.Compile(vocabulary, injectionRules, hintRules, foreignRules),
		ibanLengths:  tableOf(ibanCountries),
		cues:         tableOf(cueWords),
		nameWords:    tableOf(nameWords),
		placeholders: tableOf(placeholderWords),
		shells:       tableOf(shellNames),
	}
	t.add(tokenAnchors()...)
	t.add(codeAnchors()...)
	t.add(
		anchor{"eyJ", false, (*scanner).jwt},
		anchor{"eyA", false, (*scanner).jwt},
		anchor{"-----BEGIN ", false, (*scanner).privateKey},
		anchor{"://", false, (*scanner).urlPassword},
		anchor{"bearer", true, (*scanner).bearer},
		anchor{"password", true, (*scanner).statedPassword},
		anchor{"--", false, (*scanner).flag},
		anchor{"-u ", false, (*scanner).userFlag},
		anchor{"</", false, (*scanner).element},
		anchor{"[REDACTED:", false, (*scanner).mask},
		anchor{"[SECRET:", false, (*scanner).mask},
		anchor{"![", false, (*scanner).markdownImage},
		anchor{"<img ", true, (*scanner).htmlImage},
	)
	return t
}

func (t *tables) add(anchors ...anchor) {
	for _, a := range anchors {
		group := &t.index[pairOf(a.keyword)]
		if *group == 0 {
			*group = uint8(len(t.anchors))
			t.anchors = append(t.anchors, nil)
		}
		t.anchors[*group] = append(t.anchors[*group], a)
	}
}

// pairOf hashes the first two bytes of text, whatever their case.
func pairOf(text string) int { return int(text[0]&0x7f|0x20)<<7 | int(text[1]&0x7f|0x20) }
