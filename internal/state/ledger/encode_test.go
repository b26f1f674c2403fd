package ledger

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/audit"
)

// fill gives about half of v's parts a value. It fails on a type that encode was not written for.
func fill(t *testing.T, rng *rand.Rand, v reflect.Value) {
	if rng.IntN(2) == 0 {
		return
	}
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.UnixMicro(rng.Int64N(4e9) * []int64{1e6, 1e3, 999_983}[rng.IntN(3)]).UTC()))
	case kind == reflect.String:
		pieces := []string{"a", `"`, `\`, "\n", "\x00", "\x7f", "<&>", "é", "\u2028", "😀"}
		v.SetString(pieces[rng.IntN(len(pieces))] + pieces[rng.IntN(len(pieces))])
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.Int || kind == reflect.Int64:
		v.SetInt(rng.Int64() >> rng.IntN(64))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, rng, v.Elem())
	case kind == reflect.Slice:
		n := rng.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(t, rng, v.Index(i))
		}
	case kind == reflect.Struct:
		for field, part := range v.Fields() {
			if field.Tag.Get("json") != "-" {
				fill(t, rng, part)
			}
		}
	default:
		t.Fatalf("a record has a %s; check that encode writes it canonically", v.Type())
	}
}

func TestEncodingIsTheLibrarysCanonicalForm(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var r audit.Record
		fill(t, rng, reflect.ValueOf(&r).Elem())
		want, err := json.Marshal(r)
		if err == nil {
			err = (*jsontext.Value)(&want).Canonicalize(jsontext.CanonicalizeRawInts(false))
		}
		if got, failed := encode(nil, &r); err != nil || failed != nil || string(got) != string(want) {
			t.Fatalf("got %s (%v), want %s (%v)", got, failed, want, err)
		}
	}
}

func TestEncodingRefusesInvalidText(t *testing.T) {
	for _, r := range []audit.Record{{Tool: "\xff"}, {Reasons: []string{"\xff", "fine"}}} {
		if got, err := encode(nil, &r); err == nil {
			t.Errorf("got %q", got)
		}
	}
}
