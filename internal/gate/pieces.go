package gate

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// ResultFactor is how many times longer than a call a result may be, and still be read.
const ResultFactor = 16

// escaped is the most bytes that JSON makes of one.
const escaped = 6

// pieces returns events that tell a session of in, each short enough for the judge. It fails for a result that is too long even so.
func (g Gate) pieces(in intent.Event) ([]intent.Event, error) {
	limit := g.Limits().Bytes
	if limit == math.MaxInt32 { // A server does not say what its limit is.
		limit = intent.Limits{}.OrDefault().Bytes
	}
	switch {
	case in.Kind != intent.Result || fits(in, limit):
		return []intent.Event{in}, nil
	case len(in.Text)/ResultFactor > limit:
		return nil, textio.TooLongError(ResultFactor * limit)
	}
	// No table can keep this result, so each must forget what it may have replaced. They do for JSON that is not strict.
	events := []intent.Event{{Kind: in.Kind, Agent: in.Agent, Session: in.Session, User: in.User, Tool: in.Tool, Text: provenance.LooseJSON}}
	piece := in
	piece.Data = nil
	size := limit / (escaped + 2)
	if len(in.Args) > size {
		piece.Tool, piece.Args = "", nil // Without its arguments, a trusted tool could vouch for them.
	}
	for _, text := range split(squeeze(in.Text), max(size, 64)) {
		piece.Text = provenance.ProseMark + text
		events = append(events, piece)
	}
	return events, nil
}

// fits reports whether an event's JSON is within a limit.
func fits(in intent.Event, limit int) bool {
	const keys = 128
	room := limit - keys - len(in.ID) - len(in.Agent) - len(in.Session) - len(in.User) - len(in.Tool) -
		len(in.Args) - len(in.Context) - len(in.Data)
	return len(in.Text) <= room/escaped || len(in.Text) <= room && len(jsonv.NewString(in.Text).Literal()) <= room
}

// squeeze shortens each long run of characters that show nothing, which could otherwise part the words of one sentence.
func squeeze(text string) string {
	const longest = 256
	run := 0
	return strings.Map(func(r rune) rune {
		run++
		if r > ' ' && r < unicode.MaxASCII || !unicode.In(r, unicode.Z, unicode.Cc, unicode.Cf, unicode.Mn) {
			run = 0
		}
		// Tag characters show nothing, but they spell text.
		if isTag := r >= 0xE0000 && r <= 0xE007F; run > longest && !isTag {
			return -1
		}
		return r
	}, text)
}

// split cuts text into pieces of about size bytes. They overlap, so that whatever lies across a cut is whole in one of them.
func split(text string, size int) (pieces []string) {
	whole := func(at int) int {
		for back := 0; back < utf8.UTFMax-1 && !utf8.RuneStart(text[at]); back++ {
			at--
		}
		return at
	}
	isBreak := func(r rune) bool {
		return !strings.ContainsRune("+/-_", r) && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	for len(text) > size {
		pieces = append(pieces, text[:whole(size)])
		next := size - size/8
		// Base64 is read in fours, from the start of its run.
		next -= (next - strings.LastIndexFunc(text[:next], isBreak) - 1) % 4
		text = text[whole(next):]
	}
	return append(pieces, text)
}
