package detect

// An issuer is a range of card prefixes, and the lengths that its numbers have.
type issuer struct {
	from, to    string // Prefixes of one length, both included.
	least, most int
	// needsCue marks a range so wide that it would take in one long id in a hundred.
	needsCue bool
}

var issuers = []issuer{
	{"4", "4", 13, 13, false}, // Visa
	{"4", "4", 16, 16, false},
	{"4", "4", 19, 19, false},
	{"51", "55", 16, 16, false}, // Mastercard
	{"2221", "2720", 16, 16, false},
	{"34", "34", 15, 15, false}, // American Express
	{"37", "37", 15, 15, false},
	{"300", "305", 14, 16, false}, // Diners Club
	{"36", "36", 14, 16, false},
	{"38", "39", 14, 16, false},
	{"6011", "6011", 16, 19, false}, // Discover
	{"644", "659", 16, 19, false},
	{"35", "35", 16, 19, false}, // JCB
	{"1800", "1800", 15, 15, false},
	{"2131", "2131", 15, 15, false},
	{"62", "62", 16, 19, false},     // UnionPay
	{"2200", "2204", 16, 19, false}, // Mir
	{"5018", "5018", 12, 19, false}, // Maestro
	{"5020", "5020", 12, 19, false},
	{"5038", "5038", 12, 19, false},
	{"5612", "5612", 12, 19, false},
	{"5893", "5893", 12, 19, false},
	{"6304", "6304", 12, 19, false},
	{"6390", "6390", 12, 19, false},
	{"6759", "6759", 12, 19, false},
	{"6761", "6763", 12, 19, false},
	{"0604", "0604", 12, 19, false},
	{"50", "50", 12, 19, true},
	{"56", "69", 12, 19, true},
}

const leastCard = 12

// card matches a payment card number. Other numbers may follow it, such as its expiry date.
func (s *scanner) card(n number) bool {
	if n.size(0) != 4 && n.size(0) < leastCard {
		return false
	}
	for ; n.digits >= leastCard; n.drop() {
		if !groupedLikeCard(&n) || !endsWord(s.text, n.end()) {
			continue
		}
		var buf [mostDigits]byte
		pan := buf[:0]
		for _, g := range n.groups[:n.n] {
			pan = append(pan, s.text[g.start:g.end]...)
		}
		if !luhn(pan) {
			continue
		}
		// One id in ten passes the check digit, so a label outweighs it, unless the digits are grouped.
		c := s.cueBefore(n.start())
		if issued(pan, c == cardCue) && (c != idCue || n.n > 1) {
			s.take(PII, "card", n.start(), n.end())
			return true
		}
	}
	return false
}

// groupedLikeCard reports whether n is in one piece, or in groups as they are printed on cards.
func groupedLikeCard(n *number) bool {
	for i := range n.n - 1 {
		sep := n.after[i]
		if sep != bySpace && sep != byDash && (sep != byDot || n.n < 4) || sep != n.after[0] || n.size(i) != 4 && n.size(i) != 6 {
			return false
		}
	}
	return true
}

func issued(pan []byte, cued bool) bool {
	for _, is := range issuers {
		prefix := string(pan[:len(is.from)])
		if is.least <= len(pan) && len(pan) <= is.most && is.from <= prefix && prefix <= is.to && (cued || !is.needsCue) {
			return true
		}
	}
	return false
}

func luhn(pan []byte) bool {
	sum := 0
	for i, c := range pan {
		d := int(c - '0')
		if (len(pan)-i)%2 == 0 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}
