package detect

import (
	"slices"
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

// An anchorGroup holds the keywords that share their first two bytes.
type anchorGroup struct {
	anchors []anchor
	// formats are places in tables.formats.
	formats []uint16
}

// tables holds what is compiled from the package's lists. It never changes once built.
type tables struct {
	// index leads from the first two bytes of a keyword to its group. Group 0 is empty.
	index  [1 << 12]uint16
	groups []anchorGroup
	// thirds has, for the same two bytes, a bit for each third. Most words stop there, so a longer table costs them nothing.
	thirds [1 << 12]uint64

	formats []tokenFormat
	// unanchored are the formats with no keyword, which are tried on each long word.
	unanchored []uint16
	// ids holds the forms of each length.
	ids       [longestID + 1][]idForm
	cueStarts [cueHashes]bool

	grammar      *phrase.Grammar
	ibanLengths  *wordTable[uint8]
	cues         *wordTable[cue]
	nameWords    *wordTable[nameWord]
	placeholders *wordTable[placeholderWord]
	shells       *wordTable[uint8]
}

// sharedTables builds them on first use, so that a process that inspects nothing pays nothing.
var sharedTables = sync.OnceValue(buildTables)

func newScanner() *scanner {
	t := sharedTables()
	return &scanner{tables: t, phrases: t.grammar.NewReader(), tried: make([]int64, len(t.formats))}
}

func buildTables() *tables {
	t := &tables{
		groups:       make([]anchorGroup, 1, 256),
		formats:      slices.AppendSeq(make([]tokenFormat, 0, 512), tokenFormats()),
		ids:          idsByLength(),
		cueStarts:    cueStarts(),
		grammar:      phrase.Compile(vocabulary, injectionRules, hintRules, foreignRules),
		ibanLengths:  tableOf(ibanCountries),
		cues:         tableOf(cueWords),
		nameWords:    tableOf(nameWords),
		placeholders: tableOf(placeholderWords),
		shells:       tableOf(shellNames),
	}
	for i, f := range t.formats {
		t.addFormat(uint16(i), f.keyword)
	}
	t.add(codeAnchors()...)
	t.add(
		anchor{"eyJ", false, (*scanner).jwt},
		anchor{"eyA", false, (*scanner).jwt},
		anchor{"-----BEGIN ", false, (*scanner).privateKey},
		anchor{"://", false, (*scanner).urlPassword},
		anchor{"bearer", true, (*scanner).bearer},
		anchor{"password", true, (*scanner).statedPassword},
		anchor{"identified ", true, (*scanner).identifiedBy},
		anchor{"values", true, (*scanner).insertedRows},
		anchor{"ENV ", false, (*scanner).setting},
		anchor{"#define ", false, (*scanner).setting},
		anchor{"set ", false, (*scanner).setting},
		anchor{"setenv ", true, (*scanner).setting},
		anchor{"setx ", true, (*scanner).setting},
		anchor{`variable "`, false, (*scanner).variableDefault},
		anchor{"access_token$", false, (*scanner).braintree},
		anchor{"requirepass ", false, (*scanner).passwordAfter},
		anchor{"::string ", false, (*scanner).initializer},
		anchor{"<- ", false, (*scanner).assignment},
		anchor{"--", false, (*scanner).flag},
		anchor{"-u ", false, (*scanner).userFlag},
		anchor{"</", false, (*scanner).element},
		anchor{`\033`, false, (*scanner).spelledEscape},
		anchor{`\e[`, true, (*scanner).spelledEscape},
		anchor{"^[[", false, (*scanner).spelledEscape},
		anchor{"[REDACTED:", false, (*scanner).mask},
		anchor{"[SECRET:", false, (*scanner).mask},
		anchor{"![", false, (*scanner).markdownImage},
		anchor{"<img ", true, (*scanner).htmlImage},
	)
	return t
}

func (t *tables) add(anchors ...anchor) {
	for _, a := range anchors {
		group := t.groupOf(a.keyword)
		group.anchors = append(group.anchors, a)
	}
}

func (t *tables) addFormat(index uint16, keyword string) {
	switch len(keyword) {
	case 0:
		t.unanchored = append(t.unanchored, index)
	case 1: // Any character of a token may follow.
		for _, next := range lowerChars + digitChars + "-_.~" {
			group := t.groupOf(keyword + string(next))
			group.formats = append(group.formats, index)
		}
	default:
		group := t.groupOf(keyword)
		group.formats = append(group.formats, index)
	}
}

// groupOf returns the group for a keyword that is being added.
func (t *tables) groupOf(keyword string) *anchorGroup {
	index := &t.index[pairOf(keyword)]
	if *index == 0 {
		*index = uint16(len(t.groups))
		t.groups = append(t.groups, anchorGroup{})
	}
	if len(keyword) == 2 {
		t.thirds[pairOf(keyword)] = ^uint64(0)
	} else {
		t.thirds[pairOf(keyword)] |= 1 << sixBits[keyword[2]]
	}
	return &t.groups[*index]
}

// pairOf hashes the first two bytes of text.
func pairOf(text string) int { return int(sixBits[text[0]]&63)<<6 | int(sixBits[text[1]]&63) }

// sixBits hashes a byte, whatever its case.
var sixBits = func() (hash [256]uint8) {
	for c := range 128 {
		hash[c] = uint8(c&0x1f | c>>1&0x20)
	}
	return hash
}()
