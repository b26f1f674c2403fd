package widen

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/regular"
	"github.com/bridle/bridle/internal/rules/cond"
)

var (
	emptyObject = jsonv.NewObject(nil, nil)
	null        = jsonv.Value{Kind: jsonv.Null, Text: "null"}
	blurred     = number("1.00000000000000000001")
)

func number(text string) jsonv.Value { return jsonv.Value{Kind: jsonv.Number, Text: text} }

// maxLength bounds the lengths that are split at, since a value of each is made.
const maxLength = 10_000

// split returns a value of each class that the field's comparisons can tell apart. Where
// several would do, the solver takes the last.
func (f *field) split() []cell {
	var texts regular.Splitter
	texts.Glob(regular.Plain, "empty", "")
	var numbers, lists []jsonv.Value
	var lengths []int
	for i, c := range f.compares {
		switch label := strconv.Itoa(i); {
		case c.Length && c.Operand.Float() > maxLength:
			*f.work = -1
		case c.Length:
			n := int(c.Operand.Float())
			lengths = append(lengths, n-1, n)
			texts.Longer(label, n)
			texts.Longer(label+"-", n-1)
		case c.Op == cond.StartsWith:
			texts.Glob(regular.Plain, label, c.Operand.Text, "")
		case c.Op == cond.EndsWith:
			texts.Glob(regular.Plain, label, "", c.Operand.Text)
		case c.Op == cond.Matches:
			texts.Regexp(regular.Plain, label, c.Pattern)
		case c.Operand.Kind == jsonv.Array && c.Op != cond.In && c.Op != cond.NotIn:
			lists = append(lists, c.Operand)
		case c.Op != cond.Contains && c.Op != cond.NotContains:
			for _, v := range append([]jsonv.Value{c.Operand}, c.Operand.Items()...) {
				switch v.Kind {
				case jsonv.Number:
					numbers = append(numbers, v)
				case jsonv.String:
					texts.Glob(regular.Plain, label, v.Text)
				}
			}
		}
	}
	values := append([]jsonv.Value{{}, blurred, emptyObject, null, jsonv.NewArray(nil)}, lists...)
	cells := append(closed(values), f.openLists(lengths)...)
	values = append([]jsonv.Value{jsonv.NewBool(false), jsonv.NewBool(true)}, around(numbers)...)
	for _, text := range slices.Sorted(texts.Classes(f.work)) {
		values = append(values, jsonv.NewString(text))
	}
	return append(cells, closed(values)...)
}

func closed(values []jsonv.Value) []cell {
	cells := make([]cell, len(values))
	for i, v := range values {
		cells[i].Value = v
	}
	return cells
}

// openLists has one of each of the lengths, and one that is longer than anything it could be asked to be.
func (f *field) openLists(lengths []int) (cells []cell) {
	for _, list := range f.lists {
		lengths = append(lengths, len(list.Items()))
	}
	longest := slices.Max(append(lengths, len(f.items)))
	filler := slices.Repeat([]jsonv.Value{null}, longest+1)
	slices.Sort(lengths)
	for _, n := range slices.Compact(append(lengths, longest+1)) {
		if n > 0 {
			cells = append(cells, cell{jsonv.NewArray(filler[:n]), true})
		}
	}
	return cells
}

// around returns, in order, some numbers and one from each stretch below, between and above them.
// One with many digits also brings those that a float cannot tell from it.
func around(numbers []jsonv.Value) []jsonv.Value {
	if len(numbers) == 0 {
		return []jsonv.Value{number("1")}
	}
	floats := []float64{-math.MaxFloat64, math.MaxFloat64}
	var all []jsonv.Value
	for _, n := range numbers {
		all, floats = append(all, n), append(floats, n.Float())
		if len(n.Normal()) > 15 || strings.Contains(n.Normal(), "e") {
			all = append(append(all, shortest(n.Float())), neighbors(n)...)
		}
	}
	slices.Sort(floats)
	floats = slices.Compact(floats)
	for i, high := range floats[1:] {
		low := floats[i]
		tries := []float64{math.Floor(low) + 1, low/2 + high/2, math.Nextafter(low, high)}
		if i == 0 {
			tries[0] = math.Ceil(high) - 1
		}
		if at := slices.IndexFunc(tries, func(x float64) bool { return low < x && x < high }); at >= 0 {
			all = append(all, shortest(tries[at]))
		} else {
			all = append(all, shortest(low), shortest(high))
		}
	}
	slices.SortFunc(all, func(a, b jsonv.Value) int {
		return cmp.Or(cmp.Compare(a.Float(), b.Float()), strings.Compare(a.Text, b.Text))
	})
	return slices.Compact(all)
}

func shortest(x float64) jsonv.Value {
	return number(number(strconv.FormatFloat(x, 'e', -1, 64)).Normal())
}

// neighbors are the numbers one unit from n, and those a digit past its last from it.
func neighbors(n jsonv.Value) (near []jsonv.Value) {
	digits, _ := n.Rat().FloatPrec()
	digits += 25
	hair := new(big.Rat).SetFrac(big.NewInt(1), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil))
	for _, step := range []*big.Rat{big.NewRat(1, 1), hair} {
		near = append(near, exact(new(big.Rat).Add(n.Rat(), step)), exact(new(big.Rat).Sub(n.Rat(), step)))
	}
	return near
}

// exact spells a sum of decimals.
func exact(r *big.Rat) jsonv.Value {
	digits, _ := r.FloatPrec()
	return number(number(r.FloatString(digits)).Normal())
}
