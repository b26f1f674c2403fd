package expr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/testkit"
)

func compile(source string) (*expr.Rule, error) {
	limits := intent.Limits{}.OrDefault()
	return expr.CompileRule(source, []string{"o"}, pattern.NewSet(limits), limits)
}

func TestTheRuleDialect(t *testing.T) {
	o, err := jsonv.Parse([]byte(`{"qty":3,"price":2.5,"whole":4.0,"big":9007199254740993,"name":"Zoë","none":null,
		"tags":["a","b"],"lines":[{"n":1},{"n":2}],"many":[`+strings.Repeat("1,", 499)+`1]}`), 8)
	testkit.Must(t, err)
	values := expr.NewValues(map[string]jsonv.Value{"o": o})
	const fails = ""
	for source, want := range map[string]string{
		`o.qty * o.price`: `7.5`, `o.price + 1`: `3.5`, `1 - o.price`: `-1.5`, `o.qty / 2.0`: `1.5`, `7 / 2`: `3`, `o.whole % 3`: `1`,
		`o.qty > o.price`: `true`, `o.qty == 3.0`: `true`, `o.tags[o.whole - 3]`: `"b"`, `o.big - 1`: `9007199254740992`,
		`string(o.whole)`: `"4"`, `string(1e21)`: `"1e+21"`, `string(1e20)`: `"100000000000000000000"`, `string(0.1 + 0.2)`: `"0.30000000000000004"`,
		`size(o.name)`: `3`, `o.name + '!'`: `"Zoë!"`, `o.name.lowerAscii().startsWith('zo')`: `true`, `o.name.matches('^Z')`: `true`,
		`'a' in o.tags`: `true`, `o.tags + ['c']`: `["a","b","c"]`, `{'b': 1, 'a': o.none}`: `{"a":null,"b":1}`,
		`o.lines.all(l, l.n > 0)`: `true`, `o.lines.filter(o, o.n > 1).map(l, l.n)`: `[2]`,
		`has(o.gone)`: `false`, `has(o.none)`: `true`, `o.none == null`: `true`, `o.qty == '3'`: `false`,
		`false && o.gone`: `false`, `o.gone || true`: `true`, `o.qty > 5 ? 'many' : 'few'`: `"few"`,

		`o.gone`: fails, `has(o.none.x)`: fails, `has(o.name.x)`: fails, `o.name > 3`: fails, `o.none + 1`: fails, `o.name * 2`: fails, `!o.qty`: fails,
		`1 / 0`: fails, `1.0 / 0.0`: fails, `o.big * o.big`: fails, `o.tags[2]`: fails, `o.name.matches(o.name + '(')`: fails,
		`o.many.all(a, o.many.all(b, a == b))`: fails,
	} {
		rule, err := compile(source)
		testkit.Must(t, err)
		if got, err := rule.Eval(values); (err != nil) != (want == fails) || err == nil && string(got.Literal()) != want {
			t.Errorf("%s: got %s, %v; want %s", source, got.Literal(), err, want)
		}
	}
}

func TestAComputedPatternIsChargedEachTime(t *testing.T) {
	o, err := jsonv.Parse([]byte(`{"small":"^a+$","large":"`+strings.Repeat("a{1000}", 20)+`","texts":["b","c","d"]}`), 8)
	testkit.Must(t, err)
	for source, tooCostly := range map[string]bool{
		`'b'.matches(o.large)`: false, `o.texts.exists(s, s.matches(o.small))`: false, `o.texts.exists(s, s.matches(o.large))`: true,
	} {
		rule, err := compile(source)
		testkit.Must(t, err)
		if _, err := rule.Eval(expr.NewValues(map[string]jsonv.Value{"o": o})); expr.TooCostly(err) != tooCostly {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for source, want := range map[string]string{
		`o.a >`:                          "at 1:6 of it",
		`o.a = 1`:                        "at 1:5 of it",
		`out.a`:                          `unknown variable "out"`,
		`args.a`:                         `unknown variable "args"`,
		`x.all(x, x)`:                    `unknown variable "x"`,
		`o.a.all(x, true) && x`:          `unknown variable "x"`,
		`len(o.a) > 1`:                   `unknown function "len"`,
		`startsWith(o.a, 'x')`:           "not called that way",
		`size(o.a, 1)`:                   "not called that way",
		`o.a.matches('(')`:               "missing closing )",
		`Thing{a: 1}`:                    "no message types",
		strings.Repeat("1+", 5000) + "1": "limit of 10000",
	} {
		if _, err := compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", source, err, want)
		}
	}
}

func TestARuleListsWhatItReads(t *testing.T) {
	rule, err := compile(`o.a['b'].c > 1 && has(o.d.e) && o.f[0].g && o.h.all(o, o.i)`)
	testkit.Must(t, err)
	if got := fmt.Sprint(rule.Reads); got != "[[o a b c] [o d e] [o f] [o h]]" {
		t.Error(got)
	}
}
