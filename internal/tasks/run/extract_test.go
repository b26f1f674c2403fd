package run

import (
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
)

const (
	noJSON  = "the answer holds no valid JSON"
	twoJSON = "the answer holds more than one JSON value"
)

// extractions maps an answer to its value, or to its problem.
var extractions = map[string]string{
	`{"a":1}`:                                  `{"a":1}`,
	"\ufeff {\"a\":1}\r\n":                     `{"a":1}`,
	"```json\r\n{\"a\":1}\r\n```":              `{"a":1}`,
	"```json\n{\"a\":1}":                       `{"a":1}`,
	"Here:\n```\n{\"a\":\"``` }\"}\n```\nBye.": "{\"a\":\"``` }\"}",
	`It's this: {"a":{"b":[1]}}, "I" think.`:   `{"a":{"b":[1]}}`,
	`See [the docs] and {braces}: [{"a":1}]`:   `[{"a":1}]`,
	`In the form {a: number}: {"a":1}`:         `{"a":1}`,
	`:-[ so {"a":9007199254740993}`:            `{"a":9007199254740993}`,
	"```json\n42\n```":                         `42`,
	`<think>1</think> "yes"`:                   `"yes"`,

	`<think>{"a":2}</think>{"a":1}`:                  `{"a":1}`,
	`{"a":1}<think>{"a":2}`:                          `{"a":1}`,
	`<think>{</think>{"a":1}<think>{"a":3}</think>`:  `{"a":1}`,
	`so {"a":2} maybe</think>{"a":1}`:                `{"a":1}`,
	`{"a":"<think>"}`:                                `{"a":"<think>"}`,
	`Here: {"a":"</think> <think>"}`:                 `{"a":"</think> <think>"}`,
	`<think>{"a":2}`:                                 noJSON,
	`<think>{"a":2}</think>No.`:                      noJSON,
	`{"a":2} or {"a":"x </think> {"a":1}`:            noJSON,
	`{"note":"</think>","part":{"a":2},"rest":oops}`: noJSON,

	`<THINK>{"a":2}</Think>{"a":1}`:                                                                    `{"a":1}`,
	`<thinking level="high">{"a":2}</thinking>{"a":1}`:                                                 `{"a":1}`,
	`[THINK]{"a":2}[/THINK]{"a":1}`:                                                                    `{"a":1}`,
	`[think]{"a":2}[/think][{"a":1}]`:                                                                  `[{"a":1}]`,
	`◁think▷{"a":2}◁/think▷{"a":1}`:                                                                    `{"a":1}`,
	`<seed:think>{"a":2}</seed:think>{"a":1}`:                                                          `{"a":1}`,
	`<|begin_of_thought|>{"a":2}<|end_of_thought|>{"a":1}`:                                             `{"a":1}`,
	`<|START_THINKING|>{"a":2}<|END_THINKING|>{"a":1}`:                                                 `{"a":1}`,
	`<|channel|>analysis<|message|>{"a":2}<|end|><|start|>assistant<|channel|>final<|message|>{"a":1}`: `{"a":1}`,
	`<scratchpad>{"a":2}</scratchpad><answer>{"a":1}</answer>`:                                         `{"a":1}`,
	`<reasoning>{"a":2}</reasoning>{"a":1,}`:                                                           noJSON,
	`<reasoning></think>{"a":2}</reasoning>`:                                                           noJSON,
	`See [thinking](https://a.test): {"a":1}`:                                                          `{"a":1}`,

	`<think>a<think>b</think>{"a":2}</think>{"a":1}`:       `{"a":1}`,
	`<think>a<think>b</think>{"a":2}`:                      noJSON,
	"<think>\n<think>{\"a\":2}</think>{\"a\":1}":           `{"a":1}`,
	`<thinking src="a/b>c">{"a":2}`:                        noJSON,
	`< think >{"a":2}</ think >`:                           noJSON,
	`<think>The <think> tag. {"a":2}</think>{"a":1}`:       `{"a":1}`,
	"```thinking\n42\n```":                                 noJSON,
	`<think/>{"a":1}`:                                      `{"a":1}`,
	`<antThinking>{"a":2}</antThinking>{"a":1}`:            `{"a":1}`,
	`<chain-of-thought>{"a":2}</chain-of-thought>`:         noJSON,
	`<internal_reasoning>{"a":2}</internal_reasoning>`:     noJSON,
	`[SCRATCHPAD]{"a":2}[/SCRATCHPAD]`:                     noJSON,
	`[ANALYSIS]{"a":2}[/ANALYSIS]{"a":1}`:                  `{"a":1}`,
	`[Draft] {"a":1}`:                                      `{"a":1}`,
	`{"a":2}<｜end▁of▁thinking｜>`:                           noJSON,
	"```thinking\n```json\n{\"a\":2}\n```\n```\nNo.":       noJSON,
	"```thinking\n{\"a\":2}\n```\n```json\n{\"a\":1}\n```": `{"a":1}`,
	`<details type="reasoning">{"a":2}</details>`:          noJSON,
	"With no `<think>` block: {\"a\":1}":                   `{"a":1}`,
	"{\"a\":1} has no `</think>`.":                         `{"a":1}`,
	"```json\n\"a <think>b</think> c\"\n```":               `"a <think>b</think> c"`,
	`<think>1</think>"a <think>b</think> c"`:               noJSON,

	`{"a":1} on a scale [0.5, 1], as [[2]] and [-1] say`:        `{"a":1}`,
	`Of ["bug", "idea"] or [true]: {"a":1}`:                     `{"a":1}`,
	"- [] ask\n[1] as said.[2]":                                 `[1]`,
	`{"a":1} or [{"a":2}]`:                                      twoJSON,
	`{"a":2}, no: {"a":1,}`:                                     twoJSON,
	`[{"a":1},] as in []`:                                       noJSON,
	`{"a":1} So: { "a": 1 }`:                                    `{"a":1}`,
	`{"a":1} Sources: [1], [2, 3]`:                              `{"a":1}`,
	"- [ ] ask\n- [x] read\n[1]":                                `[1]`,
	`Tags was [], so: {"a":1}`:                                  `{"a":1}`,
	`As a string[], by items[0] and [2](https://a.test): ["a"]`: `["a"]`,
	`{"a":1}, or rather {}`:                                     twoJSON,
	`[1] or [2]`:                                                twoJSON,

	``:                           noJSON,
	`It is 42, or "so".`:         noJSON,
	`{"part":{"a":2},"rest":`:    noJSON,
	`{"part":{"a":2},}`:          noJSON,
	`{'rest':1,"part":{"a":2}}`:  noJSON,
	`[{"a":2}, {"a":3} {"a":4}]`: noJSON,
	`{"a":1} or {"a":2}`:         twoJSON,

	`{"a":1,"a":2}`:                         "a: a key is repeated; give each key once",
	`{"kim@mail.test":1,"kim@mail.test":2}`: "*: a key is repeated; give each key once",
	`So: [[[[[1]]]]]`:                       "nesting is deeper than the limit of 4",
	`{"a":1e999}`:                           "a number is too large or too small for a float; send it as a string",
}

func isObject(v jsonv.Value) bool { return v.Kind == jsonv.Object }

func TestAnAnswerInTextLosesJustItsThoughts(t *testing.T) {
	for answer, want := range map[string]string{
		"<Thinking>a</Thinking> <analysis>b</analysis> c": "<analysis>b</analysis> c",
		"<think>a<think>b</think>c</think>d":              "d",
		"Yes. <think>or no":                               "Yes.",
		"Put it between `<think>` and `</think>`.":        "Put it between `<think>` and `</think>`.",
		"Wrap it in a <thinking> element.":                "Wrap it in a <thinking> element.",
		"So <think> perhaps not </think>yes.":             "So yes.",
	} {
		if got := textOf(answer); got != want {
			t.Errorf("%s: got %q, want %q", answer, got, want)
		}
	}
}

func TestExtract(t *testing.T) {
	for answer, want := range extractions {
		if v, problem := extract(answer, 4, isObject); string(v.Literal())+problem != want {
			t.Errorf("%s: got %s%s, want %s", answer, v.Literal(), problem, want)
		}
	}
}

func FuzzExtract(f *testing.F) {
	for answer := range extractions {
		f.Add(answer)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		v, problem := extract(answer, 64, isObject)
		if (v.Kind == jsonv.Missing) == (problem == "") {
			t.Fatalf("got %s and %q", v.Literal(), problem)
		}
		if problem == "" {
			for _, wrap := range []string{"@", "```json\n@\n```", `<think>{"draft":1}</think>@`} {
				again, problem := extract(strings.Replace(wrap, "@", string(v.Literal()), 1), 64, isObject)
				if tagged := v.Kind == jsonv.String && wrap != "@" && strings.ContainsAny(v.Text, "<[{◁"); !tagged && !jsonv.Equal(again, v) {
					t.Fatalf("%s in %q: got %s%s", v.Literal(), wrap, again.Literal(), problem)
				}
			}
		}
		// Whatever is thought, it is never the answer.
		if strings.Contains(strings.ToLower(answer), "think") {
			return
		}
		if draft, _ := extract("<think>"+answer, 64, isObject); draft.Kind != jsonv.Missing {
			t.Fatalf("read the draft %s", draft.Literal())
		}
		if final, problem := extract("<think>"+answer+"</think>"+`{"final":1}`, 64, isObject); string(final.Literal()) != `{"final":1}` {
			t.Fatalf("after thinking: got %s%s", final.Literal(), problem)
		}
	})
}

// BenchmarkExtract has the answers that would be slow if any part were read again for each bracket.
func BenchmarkExtract(b *testing.B) {
	for _, unit := range []string{`[`, `{"a":`, `[1,`, `[x`, `{}`, `["</think>",`, `<think>`, `</think>`, `[plan]`, `a <think> b`, "```think\n"} {
		b.Run(unit, func(b *testing.B) {
			answer := strings.Repeat(unit, 1<<20/len(unit))
			b.SetBytes(int64(len(answer)))
			for b.Loop() {
				extract(answer, 64, isObject)
			}
		})
	}
}
