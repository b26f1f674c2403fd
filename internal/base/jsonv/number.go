package jsonv

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// maxLiteral leaves room for any float written out in full, and keeps exact arithmetic cheap.
const maxLiteral = 400

// ParseNumber returns the number that literal spells in JSON.
func ParseNumber(literal string) (Value, error) {
	v, err := Parse([]byte(literal), 0)
	if err != nil || v.Kind != Number {
		return Value{}, errors.New("not a JSON number that a float can hold")
	}
	return v, nil
}

func checkRange(literal string) error {
	if len(literal) > maxLiteral {
		return fmt.Errorf("a number is longer than the limit of %d characters; send it as a string", maxLiteral)
	}
	f, err := strconv.ParseFloat(literal, 64)
	if err != nil || f == 0 && normal(literal) != "0" {
		return errors.New("a number is too large or too small for a float; send it as a string")
	}
	return nil
}

// Float returns the float nearest to a number.
func (v Value) Float() float64 {
	f, _ := strconv.ParseFloat(v.Text, 64) // Parse has checked it.
	return f
}

// Rat returns a number's exact value.
func (v Value) Rat() *big.Rat {
	r, _ := new(big.Rat).SetString(normal(v.Text))
	return r
}

// Normal returns the one spelling that all equal numbers share.
func (v Value) Normal() string { return normal(v.Text) }

// Compare orders two numbers. It is not sure when the answer depends on who reads them:
// when they differ only in digits that a float drops. Integers of up to 64 bits are
// taken to be read exactly.
func Compare(a, b Value) (order int, sure bool) {
	if order := cmp.Compare(a.Float(), b.Float()); order != 0 || a.Text == b.Text {
		return order, true
	}
	x, y := a.Rat(), b.Rat()
	order = x.Cmp(y)
	return order, order == 0 || is64Bit(x) && is64Bit(y)
}

// roundDigits is how many significant digits every float keeps.
const roundDigits = 15

// Blurred reports whether a float would turn a number into a round one that it is not, as it does
// 249.99999999999999999. Which side of a limit that lies on depends on who reads it.
func (v Value) Blurred() bool {
	if v.Kind != Number || len(v.Text) <= roundDigits && !strings.ContainsAny(v.Text, "eE") {
		return false
	}
	short := strconv.FormatFloat(v.Float(), 'e', -1, 64)
	mantissa, _, _ := strings.Cut(strings.TrimPrefix(short, "-"), "e")
	return len(mantissa) <= roundDigits+len(".") && normal(short) != v.Normal() && !is64Bit(v.Rat())
}

func is64Bit(r *big.Rat) bool { return r.IsInt() && (r.Num().IsInt64() || r.Num().IsUint64()) }

// normal lays a number out as RFC 8785 does, but keeps every digit where that would round.
func normal(literal string) string {
	rest, negative := strings.CutPrefix(literal, "-")
	if len(rest) <= 21 && literal != "-0" && !strings.ContainsAny(rest, ".eE") {
		return literal
	}
	mantissa, exponent, _ := strings.Cut(strings.ToLower(rest), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	shift, _ := strconv.Atoi(cmp.Or(exponent, "0")) // One that is out of range goes with no digits.
	point := len(digits) - len(fraction) + shift
	digits = strings.TrimRight(digits, "0")
	var text string
	switch {
	case digits == "":
		return "0"
	case point > 21 || point <= -6:
		text = fmt.Sprintf("%se%+d", strings.TrimSuffix(digits[:1]+"."+digits[1:], "."), point-1)
	case point <= 0:
		text = "0." + strings.Repeat("0", -point) + digits
	case point >= len(digits):
		text = digits + strings.Repeat("0", point-len(digits))
	default:
		text = digits[:point] + "." + digits[point:]
	}
	if negative {
		return "-" + text
	}
	return text
}
