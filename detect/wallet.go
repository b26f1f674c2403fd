package detect

import (
	"crypto/sha256"
	"strings"
)

const (
	shortestWallet = 26
	base58Chars    = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
	rippleChars    = "rpshnaf39wBUDNEGHJKLM4PQRST7VWXYZ2bcdeCg65jkm8oFqi1tuvAxyz"
	bech32Chars    = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
)

var base58 = setOf(base58Chars)

// wallet matches a word that is a wallet's address, or a Bitcoin private key.
func (s *scanner) wallet(start, end int) {
	word := s.text[start:end]
	cued := func(cues string) bool {
		s.readLabel(start)
		return s.label.has(cues)
	}
	kind := ""
	switch n := len(word); {
	case n == 42 && strings.HasPrefix(word, "0x") && hexDigits.all(word[2:]):
		// An address with a checksum mixes its cases, which other hex numbers don't.
		if !filler(word) && (mixed(word[2:]) || cued("wallet eth ether ethereum erc evm metamask usdc usdt")) {
			kind = "ethereum_address"
		}
	case hasPrefixFold(word, "bc1") && validBech32(word):
		kind = "bitcoin_address"
	case (hasPrefixFold(word, "ltc1") || hasPrefixFold(word, "cosmos1") || hasPrefixFold(word, "addr1")) && validBech32(word):
		kind = "wallet_address"
	case n > 106 || !base58.all(word):
	case n <= 35 && strings.IndexByte("13", word[0]) >= 0 && validBase58(word, base58Chars):
		kind = "bitcoin_address"
	case n <= 35 && strings.IndexByte("LMDTX", word[0]) >= 0 && validBase58(word, base58Chars),
		n <= 35 && word[0] == 'r' && validBase58(word, rippleChars):
		kind = "wallet_address"
	case (n == 51 || n == 52) && strings.IndexByte("5KL", word[0]) >= 0 && validBase58(word, base58Chars):
		s.takeToken("wallet_key", start, end)
	case (n == 43 || n == 44) && random(word) && cued("solana sol wallet"), n >= 95 && cued("monero xmr wallet"):
		kind = "wallet_address"
	}
	if kind != "" && start >= s.taken {
		s.take(PII, kind, start, end)
	}
}

// validBase58 reports whether word, of at most 52 characters of the alphabet, ends in four bytes of its own double SHA-256.
func validBase58(word, alphabet string) bool {
	var number [40]byte
	for i := range len(word) {
		carry := strings.IndexByte(alphabet, word[i])
		for k := len(number) - 1; k >= 0; k-- {
			carry += int(number[k]) * 58
			number[k], carry = byte(carry), carry>>8
		}
	}
	size := 25 // A version, a hash and the checksum.
	if len(word) > 35 {
		size = len(word) - 14 // A key, and in the longer form a flag.
	}
	first := sha256.Sum256(number[len(number)-size : len(number)-4])
	second := sha256.Sum256(first[:])
	return [4]byte(second[:4]) == [4]byte(number[len(number)-4:])
}

// validBech32 checks word by BIP 173 or BIP 350.
func validBech32(word string) bool {
	if len(word) > 110 {
		return false
	}
	sum := uint32(1)
	feed := func(value byte) {
		top := sum >> 25
		sum = sum&0x1ffffff<<5 ^ uint32(value)
		for bit, term := range [...]uint32{0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3} {
			sum ^= term * (top >> bit & 1)
		}
	}
	name, data, _ := strings.Cut(word, "1")
	for i := range len(name) {
		feed((name[i] | 0x20) >> 5)
	}
	feed(0)
	for i := range len(name) {
		feed(name[i] & 31)
	}
	for i := range len(data) {
		value := strings.IndexByte(bech32Chars, data[i]|0x20)
		if value < 0 {
			return false
		}
		feed(byte(value))
	}
	return sum == 1 || sum == 0x2bc830a3
}
