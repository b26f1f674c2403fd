package detect

import (
	"cmp"
	"strings"
)

// A cue is a word that says what a number near it is.
type cue uint8

const (
	noCue cue = iota
	phoneCue
	// A contactCue speaks of reaching someone, but is too common to make bare digits a phone number.
	contactCue
	// A placeCue is a phoneCue right beside a number, and a contactCue further off.
	placeCue
	cardCue
	ssnCue
	ipCue
	versionCue
	// An idCue marks an identifier, an amount or a time.
	idCue
	// A linkCue may stand between a label and its number.
	linkCue
)

var cueWords = map[cue]string{
	phoneCue: `phone phones phonenumber telephone tel ph fax telefax mobile mob cell cellphone
		landline hotline call dial whatsapp sms msisdn telefon telefono telefone celular movil handy`,
	contactCue: `contact contacts reach reached ring texts message messages calls called calling
		answer answering voicemail home work direct`,
	placeCue:   "office desk",
	cardCue:    "card cards cc ccn cardnumber creditcard credit debit pan visa mastercard amex maestro",
	ssnCue:     "ssn ssns social itin taxpayer",
	ipCue:      "ip ips ipv addr address host server dns gateway from ping",
	versionCue: "version versions ver v release build firmware section chapter clause rfc oid",
	linkCue:    "no nr num number is was at of ms",
	idCue: `id ids uid uuid order orders invoice tracking ticket ref reference sku isbn imei serial part
		transaction txn confirmation booking case ts timestamp time date created updated
		duration amount total price size count bytes seed nonce hash zip postcode`,
}

const (
	cueReach     = 48 // How far before a number its cue may be, in bytes,
	cueWordsBack = 4  // and in words.
)

// cueBefore returns the nearest cue before the number at i. It reads no further back
// than another number or finding, which the cue would belong to. At the start of the
// text, it goes on into the field's name.
func (s *scanner) cueBefore(i int) cue {
	start := s.labelStart(i, cueReach)
	search := cueSearch{cues: s.cues}
	if search.through(s.text[start:i]) && start == 0 {
		search.through(s.field)
	}
	if search.found == noCue && i == s.besideAt {
		// A record's name only ever adds a finding.
		search = cueSearch{cues: s.cues}
		search.through(s.besideName)
		if search.found == idCue || search.found == versionCue {
			return noCue
		}
	}
	return search.found
}

// labelStart returns where the words start that could say what the number at i is.
func (s *scanner) labelStart(i, reach int) int {
	floor := max(i-reach, s.taken, 0)
	for i > floor && (!digits[s.text[i-1]] || letters.at(s.text, i-2)) && !endsSentence(s.text, i-1) {
		i--
	}
	return i
}

// continuesList reports whether what starts at i is next in a list after the finding that ends at end, which is 0 for none.
func (s *scanner) continuesList(end, i int) bool {
	if end == 0 || i < end || i-end > 6 {
		return false
	}
	between := strings.Trim(s.text[end:i], ` "'(`)
	return between == "or" || between == "/" || between == "," && i-end > 1
}

// endsSentence reports whether a sentence or a JSON member ends at i. A full stop
// before a digit is that of an abbreviation, as in "Tel. 555 0100".
func endsSentence(text string, i int) bool {
	if text[i] == ',' {
		return quotes.at(text, i-1)
	}
	return text[i] == '.' && spaces.at(text, i+1) && uppers.at(text, i+2) && !hasPrefixFold(text[i+2:], "no")
}

// A cueSearch reads words backwards from a number.
type cueSearch struct {
	cues  *wordTable[cue]
	found cue
	words int
	// apart says that a word other than a link has been read. A cue that rules a number
	// out must be its label: "order 42" names an order, "order paid with 42" does not.
	apart bool
}

// through reads text from its end, and reports whether the search may go further.
// A cue on an earlier line counts only if no other word follows it.
func (c *cueSearch) through(text string) bool {
	for ; c.words < cueWordsBack; c.words++ {
		rest, word := lastWord(text)
		if word == "" {
			return true
		}
		if c.words > 0 && strings.Contains(text[len(rest):], "\n") {
			return false
		}
		text = rest
		if strings.HasSuffix(rest, `\`) {
			word = word[1:] // The letter of an escape.
		}
		switch next := c.cueOf(rest, word); {
		case next == linkCue, word == "":
		case next == noCue:
			c.apart = true
		case next == phoneCue, next == placeCue && c.words == 0:
			c.found = phoneCue
			return false
		case next == placeCue, next == contactCue:
			c.found, c.apart = contactCue, true // A surer cue may come before it.
		case c.apart && (next == idCue || next == versionCue):
			return false
		default:
			c.found = cmp.Or(c.found, next)
			return false
		}
	}
	return false
}

// cueOf returns the cue of a word, which the text before it may change.
func (c *cueSearch) cueOf(before, word string) cue {
	found := c.cues.get(word)
	switch {
	case found == phoneCue && strings.EqualFold(word, "call") && endsInWord(before, "tool", "function", "api", "rpc", "system"):
		return idCue
	case found == linkCue && strings.EqualFold(word, "number") && endsInWord(before, "my", "her", "his"):
		return contactCue
	}
	return found
}

func endsInWord(text string, words ...string) bool {
	_, last := lastWord(text)
	return isOneOf(last, words...)
}

var cueGap = setOf(" -(")

// cueAfter returns the cue that directly follows the number that ends at i, unless it
// is the label of whatever comes next.
func (s *scanner) cueAfter(i int) cue {
	_, i = markAt(s.text, i)
	start := cueGap.skip(upTo(s.text, i, 2), i)
	end := letters.skip(upTo(s.text, start, 16), start)
	if c := byteAt(s.text, end); c == ':' || c == '=' || c == '_' {
		return noCue
	}
	search := cueSearch{cues: s.cues}
	search.through(s.text[start:end])
	return search.found
}
