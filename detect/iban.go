package detect

// ibanCountries lists the countries whose IBANs have each length.
var ibanCountries = map[uint8]string{
	15: "NO",
	16: "BE",
	18: "DK FI FK FO GL NL SD",
	19: "MK SI",
	20: "AT BA EE KZ LT LU MN XK",
	21: "CH HR LI LV",
	22: "BG BH CR DE GB GE IE ME RS VA",
	23: "AE GI IL IQ OM SO TL",
	24: "AD CZ ES MD PK RO SA SE SK TN VG",
	25: "LY PT ST",
	26: "IS TR",
	27: "BI DJ FR GR IT MC MR SM",
	28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
	29: "BR EG PS QA UA",
	30: "JO KW MU YE",
	31: "MT SC",
	32: "LC",
	33: "RU",
}

// iban matches an account number of its country's length, whole or in groups of four,
// whose check digits are right.
func (s *scanner) iban(start int) bool {
	text := s.text
	if !letters.all(text[start:start+2]) || !digits.all(text[start+2:start+4]) {
		return false
	}
	length := int(s.ibanLengths.get(text[start : start+2]))
	if length == 0 {
		return false
	}
	end, rest := start+4, 0
	for n := 4; n < length; n++ {
		if n%4 == 0 {
			_, end = markAt(text, end)
		}
		if !alnum.at(text, end) {
			return false
		}
		rest = mod97(rest, text[end])
		end++
	}
	for i := range 4 {
		rest = mod97(rest, text[start+i])
	}
	if rest != 1 || alnum.at(text, end) {
		return false
	}
	s.take(PII, "iban", start, end)
	return true
}

// mod97 appends c to a number of which only the remainder is kept. Letters count from 10.
func mod97(rest int, c byte) int {
	if digits[c] {
		return (rest*10 + int(c-'0')) % 97
	}
	return (rest*100 + int(c|0x20-'a') + 10) % 97
}
