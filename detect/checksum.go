package detect

import (
	"strings"
)

// These test the check digits of the formats in ids.go. Each is given an id in one of its format's shapes.

// valueOf counts letters from 10.
func valueOf(c byte) int {
	if digits[c] {
		return int(c - '0')
	}
	return int(c-'A') + 10
}

// weigh adds up the first characters of id, each times its weight.
func weigh(id []byte, weights ...int) (sum int) {
	for i, weight := range weights {
		sum += valueOf(id[i]) * weight
	}
	return sum
}

// weighCycle weighs all of id, starting the weights again as they run out.
func weighCycle(id []byte, weights ...int) (sum int) {
	for i, c := range id {
		sum += valueOf(c) * weights[i%len(weights)]
	}
	return sum
}

// weighBack weighs all of id from its end, by 2, 3 and so on up to most, and then from 2 again.
func weighBack(id []byte, most int) (sum int) {
	for i := range id {
		sum += int(id[len(id)-1-i]-'0') * (2 + i%(most-1))
	}
	return sum
}

func numberOf(id []byte) (n int64) {
	for _, c := range id {
		n = n*10 + int64(c-'0')
	}
	return n
}

// elevenLess is the check digit that makes sum a multiple of 11, or 0 where that would take 10.
func elevenLess(sum int) int { return (11 - sum%11) % 11 % 10 }

func isMonthAndDay(id []byte) bool {
	month, day := numberOf(id[:2]), numberOf(id[2:4])
	return month >= 1 && month <= 12 && day >= 1 && day <= 31
}

// mod11And10 is ISO 7064's MOD 11,10.
func mod11And10(id []byte) bool {
	carry := 10
	for _, c := range id[:len(id)-1] {
		carry = ((carry+valueOf(c)+9)%10 + 1) * 2 % 11
	}
	return (carry+valueOf(id[len(id)-1]))%10 == 1
}

// verhoeff multiplies the digits, each permuted once for each place after it, in the symmetries of a pentagon.
func verhoeff(id []byte) bool {
	product := 0
	for place := range id {
		d := valueOf(id[len(id)-1-place])
		for range place % 8 {
			d = valueOf("1576283094"[d])
		}
		turn := d
		if product >= 5 {
			turn = 10 - d
		}
		product = (product+turn)%5 + (product/5+d/5)%2*5
	}
	return product == 0
}

// crossSum weighs id and adds up the digits of the products.
func crossSum(id []byte, weights ...int) (sum int) {
	for i, c := range id {
		product := valueOf(c) * weights[i%len(weights)]
		sum += product/10 + product%10
	}
	return sum
}

// spelled appends the two digits of a letter's place in the alphabet.
func spelled(id []byte, letter byte) []byte {
	place := letter - 'A' + 1
	return append(id, '0'+place/10, '0'+place%10)
}

func validABN(id []byte) bool { return (weigh(id, 10, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19)-10)%89 == 0 }
func validACN(id []byte) bool { return weigh(id, 8, 7, 6, 5, 4, 3, 2, 1, 1)%10 == 0 }
func validAHV(id []byte) bool { return string(id[:3]) == "756" && weighCycle(id, 1, 3)%10 == 0 }
func validBSN(id []byte) bool { return weigh(id, 9, 8, 7, 6, 5, 4, 3, 2, -1)%11 == 0 }
func validDEA(id []byte) bool { return weigh(id[2:], 1, 2, 1, 2, 1, 2)%10 == valueOf(id[8]) }
func validEGN(id []byte) bool { return weigh(id, 2, 4, 8, 5, 10, 9, 7, 3, 6)%11%10 == valueOf(id[9]) }
func validNHS(id []byte) bool { return weigh(id, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)%11 == 0 }
func validNIF(id []byte) bool { return elevenLess(weighBack(id[:8], 9)) == valueOf(id[8]) }
func validNIP(id []byte) bool { return weigh(id, 6, 5, 7, 2, 3, 4, 5, 6, 7)%11 == valueOf(id[9]) }
func validSPI(id []byte) bool { return numberOf(id[:10])%511 == numberOf(id[10:]) }
func validUTR(id []byte) bool {
	return "21987654321"[weigh(id[1:], 6, 7, 8, 9, 10, 5, 4, 3, 2)%11] == id[0]
}

func validBirthNumber(id []byte) bool { return numberOf(id[:9])%11%10 == numberOf(id[9:]) }
func validCUIT(id []byte) bool        { return "09987654321"[weighBack(id[:10], 7)%11] == id[10] }
func validLANR(id []byte) bool        { return weigh(id, 4, 9, 4, 9, 4, 9, 1)%10 == 0 }
func validMedicare(id []byte) bool    { return weighCycle(id[:8], 1, 3, 7, 9)%10 == valueOf(id[8]) }
func validMyNumber(id []byte) bool    { return elevenLess(weighBack(id[:11], 7)) == valueOf(id[11]) }
func validPESEL(id []byte) bool       { return (weighCycle(id[:10], 1, 3, 7, 9)+valueOf(id[10]))%10 == 0 }
func validRouting(id []byte) bool     { return weighCycle(id, 3, 7, 1)%10 == 0 }
func validSVNR(id []byte) bool        { return weigh(id, 3, 7, 9, 0, 5, 8, 4, 2, 1, 6)%11 == valueOf(id[3]) }
func validThai(id []byte) bool        { return (11-weighBack(id[:12], 13)%11)%10 == valueOf(id[12]) }

func validBelgian(id []byte) bool {
	const bornSince2000 = 2_000_000_000
	body, check := numberOf(id[:9]), numberOf(id[9:])
	return 97-body%97 == check || 97-(body+bornSince2000)%97 == check
}

func validBRN(id []byte) bool {
	return (weigh(id, 1, 3, 7, 1, 3, 7, 1, 3, 5, 1)+valueOf(id[8])/2)%10 == 0
}

func validCNP(id []byte) bool {
	return isMonthAndDay(id[3:]) && "01234567891"[weigh(id, 2, 7, 9, 1, 4, 6, 3, 5, 8, 2, 7, 9)%11] == id[12]
}

func validCNPJ(id []byte) bool {
	return elevenLess(weighBack(id[:12], 9)) == valueOf(id[12]) && elevenLess(weighBack(id[:13], 9)) == valueOf(id[13])
}

func validCPF(id []byte) bool {
	return elevenLess(weighBack(id[:9], 11)) == valueOf(id[9]) && elevenLess(weighBack(id[:10], 11)) == valueOf(id[10])
}

func validCURP(id []byte) bool {
	sum := 0
	for i, c := range id {
		sum += strings.IndexByte(digitChars+"ABCDEFGHIJKLMN&OPQRSTUVWXYZ", c) * (18 - i)
	}
	return isMonthAndDay(id[6:]) && sum%10 == 0
}

// validDNI takes a foreigner's number too, which has X, Y or Z for its first digit.
func validDNI(id []byte) bool {
	first := strings.IndexByte(digitChars+"XYZ", id[0])
	return first >= 0 && "TRWAGMYFPDXBNJZSQVHLCKE"[(int64(first%10)*1e7+numberOf(id[1:8]))%23] == id[8]
}

func validFiscalCode(id []byte) bool {
	sum := 0
	for i, c := range id[:15] {
		place := valueOf(c)
		if place >= 10 {
			place -= 10
		}
		if i%2 == 0 {
			place = int("BAFHJNPRTVCESULDGIMOQKWZYX"[place] - 'A')
		}
		sum += place
	}
	return upperChars[sum%26] == id[15]
}

func validFNR(id []byte) bool {
	return weigh(id, 3, 7, 6, 1, 8, 9, 4, 5, 2, 1)%11 == 0 && weigh(id, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1)%11 == 0
}

func validGSTIN(id []byte) bool {
	sum := 0
	for i, c := range id {
		product := valueOf(c) * (1 + i%2)
		sum += product/36 + product%36
	}
	return sum%36 == 0
}

func validHetu(id []byte) bool {
	day, month, serial := numberOf(id[:2]), numberOf(id[2:4]), id[len(id)-4:]
	check := "0123456789ABCDEFHJKLMNPRSTUVWXY"[(numberOf(id[:6])*1000+numberOf(serial[:3]))%31]
	return day >= 1 && day <= 31 && month >= 1 && month <= 12 && check == serial[3]
}

func validHKID(id []byte) bool {
	if len(id) == 8 {
		const space = 36
		return (space*9+weigh(id, 8, 7, 6, 5, 4, 3, 2, 1))%11 == 0
	}
	return weigh(id, 9, 8, 7, 6, 5, 4, 3, 2, 1)%11 == 0
}

func validICAO(id []byte) bool {
	return weighCycle(id[:len(id)-1], 7, 3, 1)%10 == valueOf(id[len(id)-1])
}

func validINN(id []byte) bool {
	weights := []int{3, 7, 2, 4, 10, 3, 5, 9, 4, 6, 8}
	checks := func(at int) bool { return weigh(id, weights[11-at:]...)%11%10 == valueOf(id[at]) }
	return len(id) == 10 && checks(9) || len(id) == 12 && checks(10) && checks(11)
}

func validIRD(id []byte) bool {
	body, skipped := id[:len(id)-1], 9-len(id)
	check := (11 - weigh(body, []int{3, 2, 7, 6, 5, 4, 3, 2}[skipped:]...)%11) % 11
	if check == 10 {
		check = (11 - weigh(body, []int{7, 4, 3, 2, 5, 2, 7, 6}[skipped:]...)%11) % 11
	}
	return check == valueOf(id[len(body)])
}

func validIsikukood(id []byte) bool {
	check := weigh(id, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1) % 11
	if check == 10 {
		check = weigh(id, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3) % 11 % 10
	}
	return check == valueOf(id[10])
}

func validKVNR(id []byte) bool {
	body := append(spelled(make([]byte, 0, 10), id[0]), id[1:9]...)
	return crossSum(body, 1, 2)%10 == valueOf(id[9])
}

func validNIR(id []byte) bool {
	place := numberOf(id[5:7])
	if letters[id[6]] { // Corsica's 2A and 2B count as 19 and 18.
		place = 19 - int64(id[6]-'A')
	}
	return id[6] <= 'B' && 97-(numberOf(id[:5])*1e8+place*1e6+numberOf(id[7:13]))%97 == numberOf(id[13:])
}

func validNIT(id []byte) bool {
	body := id[:len(id)-1]
	return "01987654321"[weigh(body, []int{41, 37, 29, 23, 19, 17, 13, 7, 3}[9-len(body):]...)%11] == id[len(body)]
}

// validNPI checks the number as the end of a health card's, which starts with 80840.
func validNPI(id []byte) bool { return luhn(append(append(make([]byte, 0, 15), "80840"...), id...)) }

func validNRIC(id []byte) bool {
	checks := ""
	switch id[0] {
	case 'S':
		checks = "JZIHGFEDCBA"
	case 'T':
		checks = "GFEDCBAJZIH"
	case 'F':
		checks = "XWUTRQPNMLK"
	case 'G':
		checks = "RQPNMLKXWUT"
	case 'M':
		checks = "TRQPNJLKXWU"
	}
	return byteAt(checks, weigh(id[1:], 2, 7, 6, 5, 4, 3, 2)%11) == id[8]
}

func validPersonnummer(id []byte) bool {
	id = id[len(id)-10:]
	month, day := numberOf(id[2:4]), numberOf(id[4:6])%60 // A coordination number adds 60 to the day.
	return month >= 1 && month <= 12 && day <= 31 && luhn(id)
}

func validPPS(id []byte) bool {
	const alphabet = "WABCDEFGHIJKLMNOPQRSTUV"
	sum := weighBack(id[:7], 8)
	if len(id) == 9 {
		sum += 9 * max(strings.IndexByte(alphabet, id[8]), 0)
	}
	return alphabet[sum%23] == id[7]
}

func validResidentID(id []byte) bool {
	century := string(id[6:8])
	return id[0] != '0' && (century == "19" || century == "20") && isMonthAndDay(id[10:]) &&
		"10X98765432"[weighCycle(id[:17], 7, 9, 10, 5, 8, 4, 2, 1, 6, 3)%11] == id[17]
}

func validRNOKPP(id []byte) bool {
	return weigh(id, 10, 5, 7, 9, 4, 6, 10, 5, 7)%11%10 == valueOf(id[9])
}

// validRRN takes a foreigner's number too, whose older check digit is two more.
func validRRN(id []byte) bool {
	check := 11 - weighCycle(id[:12], 2, 3, 4, 5, 6, 7, 8, 9)%11
	return isMonthAndDay(id[2:]) && (check%10 == valueOf(id[12]) || id[6] >= '5' && (check+2)%10 == valueOf(id[12]))
}

func validRUT(id []byte) bool {
	return "0K987654321"[weighBack(id[:len(id)-1], 7)%11] == id[len(id)-1]
}

func validRVNR(id []byte) bool {
	body := append(spelled(append(make([]byte, 0, 12), id[:8]...), id[8]), id[9:11]...)
	return crossSum(body, 2, 1, 2, 5, 7, 1, 2, 1, 2, 1, 2, 1)%10 == valueOf(id[11])
}

func validSNILS(id []byte) bool {
	return int64(weigh(id, 9, 8, 7, 6, 5, 4, 3, 2, 1)%101%100) == numberOf(id[9:])
}

func validTaiwanese(id []byte) bool {
	place := 10 + strings.IndexByte("ABCDEFGHJKLMNPQRSTUVXYWZIO", id[0])
	return strings.IndexByte("1289", id[1]) >= 0 && (place/10+place%10*9+weigh(id[1:], 8, 7, 6, 5, 4, 3, 2, 1, 1))%10 == 0
}

func validTCKN(id []byte) bool {
	return id[0] != '0' && weighCycle(id[:9], 7, 9)%10 == valueOf(id[9]) && weighCycle(id[:10], 1)%10 == valueOf(id[10])
}

func validTFN(id []byte) bool {
	// Two sets of weights are in use for the older numbers of eight digits.
	return weighCycle(id, 1, 4, 3, 7, 5, 8, 6, 9, 10)%11 == 0 || len(id) == 8 && weigh(id, 10, 7, 8, 4, 6, 3, 5, 1)%11 == 0
}

func validUSCC(id []byte) bool {
	sum, weight := 0, 1
	for i, c := range id {
		value := strings.IndexByte("0123456789ABCDEFGHJKLMNPQRTUWXY", c)
		if value < 0 {
			return false
		}
		if i == len(id)-1 {
			weight = 1
		}
		sum, weight = sum+value*weight, weight*3%31
	}
	return sum%31 == 0
}
