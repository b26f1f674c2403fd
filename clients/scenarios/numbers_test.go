package scenarios

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// The server takes a signature only if the client's canonical form is its own to the byte, and
// then releases the call only if the client has sent the same value again.
func TestAnyValueIsSignedAndRunAsItWasSpelled(t *testing.T) {
	eachClient(t, func(t *testing.T, _ string, s *site, drive driver) {
		do := func(step string, parts ...any) jsonv.Value {
			order, err := jsonv.Parse(fmt.Appendf(nil, step, parts...), 100)
			if err != nil {
				t.Fatal(err)
			}
			return s.step(t, drive, order)
		}
		for seed := range uint64(20) {
			args := speller{rand.New(rand.NewPCG(seed, 0))}.object(60, 3)
			call := `{"do":"call","intent":{"tool":"stock.order","args":%s}}`
			held := do(call, args.Literal())
			shown := do(`{"do":"approval","as":"lead","id":%q}`, held.Get("error").Get("decision").Get("approvalId").Text).Get("value")
			shown = shown.With("call", shown.Get("call").With("args", args)) // The server has spelled it canonically.
			if got := do(`{"do":"answer","as":"lead","verdict":"approve","request":%s}`, shown.Literal()); got.Get("value").Get("status").Text != "approved" {
				t.Fatalf("seed %d: %s\nfor %s", seed, got.Literal(), args.Literal())
			}
			if got := do(call, args.Literal()); !jsonv.Equal(got.Get("ran"), jsonv.NewArray([]jsonv.Value{args})) {
				t.Fatalf("seed %d: %s\nfor %s", seed, got.Literal(), args.Literal())
			}
		}
	})
}

// A speller draws the values on which languages disagree.
type speller struct{ *rand.Rand }

func (s speller) one(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s speller) text() (text string) {
	for range s.IntN(4) {
		text += s.one("a", "B", "1", "10", "é", `"`, `\`, "/", "<", "\x00", "\b", "\n", "\x1f", "\x7f", "\u2028", "\ud7ff", "\ue000", "\ufeff", "\uffff", "\U00010000", "😀", "__proto__")
	}
	return text
}

func (s speller) digits(most int) (text string) {
	for range s.IntN(most + 1) {
		text += s.one("0", "0", "0", "1", "5", "9")
	}
	return text
}

func (s speller) number() string {
	switch s.IntN(5) {
	case 0:
		return strconv.FormatFloat(math.Float64frombits(s.Uint64N(0x7ff<<52)), 'g', -1, 64)
	case 1:
		return s.one("-0", "0.0", "-0e5", "1e21", "1e20", "1e-6", "1e-7", "5e-324", "1.0", "9007199254740991", "9007199254740992", "9007199254740993", "1000000000000000000000")
	}
	return s.one("", "-") + s.one("0", "7"+s.digits(25)) + s.one("", "."+s.digits(25)+s.one("0", "3")) +
		s.one("", s.one("e", "E+", "e-", "e-0")+strconv.Itoa(s.IntN(30)))
}

func (s speller) value(depth int) jsonv.Value {
	switch kind := s.IntN(8); {
	case kind == 0 && depth > 0:
		return s.object(6, depth-1)
	case kind == 1 && depth > 0:
		return jsonv.NewArray(s.object(6, depth-1).Items())
	case kind == 2:
		return jsonv.NewString(s.text())
	case kind == 3:
		v, _ := jsonv.Parse([]byte(s.one("null", "true", "false", "{}", "[]")), 1)
		return v
	}
	return jsonv.Value{Kind: jsonv.Number, Text: s.number()}
}

func (s speller) object(size, depth int) jsonv.Value {
	var keys []string
	var items []jsonv.Value
	for range size {
		if key := s.text(); !slices.Contains(keys, key) {
			keys, items = append(keys, key), append(items, s.value(depth))
		}
	}
	return jsonv.NewObject(keys, items)
}
