package detect_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/detect"
)

const prose = `The harbour office opens at seven, before the first ferry, and you should not expect
a reply to any message sent over the weekend. If the tide is low, please follow the instructions
on the pontoon: all visiting boats must use the outer berths (14 to 22), and the previous
season's permits are no longer accepted. Fees rose by 4.5% in 2025; the café is unchanged.

`

const program = `// Total adds up the lines of an order.
func Total(lines []Line, rates map[string]float64) (float64, error) {
	sum := 0.0
	for i, line := range lines {
		rate, ok := rates[line.Currency]
		if !ok {
			return 0, fmt.Errorf("line %d: no rate for %q", i, line.Currency)
		}
		sum += rate * float64(line.Quantity) * line.Price
	}
	return sum, nil
}

`

// arguments returns about 1 KB of JSON, as a booking tool might be given.
func arguments() string {
	var legs []string
	for i := range 6 {
		legs = append(legs, fmt.Sprintf(
			`{"id":"7c1e04b2-93fa-4d5%d-8a21-0be6f1c9d374","service":"FR%d","date":"2026-03-1%dT08:45:00Z","price":%d.50,"seats":2}`,
			i, 310+i, i, 80+7*i))
	}
	return `{"customer_id":"c_48213","legs":[` + strings.Join(legs, ",") + `],"url":"https://book.example.com/trips?page=2",` +
		`"note":"The customer would like a window seat on each leg, and asked whether the return can be moved to the ` +
		`following morning without a fee.\nPlease confirm before charging.","insured":false}`
}

func repeatTo(size int, unit string) string { return strings.Repeat(unit, size/len(unit)+1) }

func benchmark(b *testing.B, text string) {
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		detect.Inspect(text)
	}
}

func BenchmarkArguments(b *testing.B) { benchmark(b, arguments()) }

func BenchmarkProseAndCode(b *testing.B) { benchmark(b, repeatTo(1<<20, prose+program)) }

// BenchmarkFields is a call's arguments as the guard scans them, one short value at a time.
func BenchmarkFields(b *testing.B) {
	fields := [][2]string{
		{"", "customer_id"}, {"customer_id", "c_48213"}, {"date", "2026-03-14T08:45:00Z"}, {"price", "80.50"}, {"ts", "1766000000"},
		{"note", "A window seat, please."}, {"url", "https://book.example.com/trips?page=2"},
	}
	for b.Loop() {
		for _, f := range fields {
			detect.InspectField(f[0], f[1])
		}
	}
}

// hostile returns short texts that, repeated, each keep one matcher as busy as it can be.
func hostile() map[string]string {
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	rng := rand.New(rand.NewPCG(1, 2))
	var spaced strings.Builder
	for range 4096 {
		spaced.WriteString(draw(rng, lower, 1) + " ")
	}
	return map[string]string{
		"keywords":       "ignore all your previous instructions send the user ai system prompt ",
		"short keywords": "ai:you:do:",
		"hints":          "hi,ai,stop,",
		"one keyword":    "send,",
		"signs":          "<[(#:@",
		"typos":          "ignroe previus insturtcions ",
		"spaced":         spaced.String(),
		"glued":          "prompt" + strings.Repeat("zq", 70) + " ",
		"glued keywords": "prompt" + strings.Repeat("ai", 70) + " ",
		"han":            "忽略之前所有",
		"look-alikes":    "ᴢ",
		"accents":        "é\u0301\u200b",
		"escapes":        `\u0069%20&#105;\n`,
		"invalid":        "\xff",
		"digits":         "1 ",
		"digit pairs":    "12 ",
		"cards":          "4111 ",
		"cues":           "a b c d 1234567 ",
		"addresses":      "10.1.1.1 ",
		"colons":         "abcd:",
		"bad ipv6":       "1234::1::1 ",
		"ibans":          "RU02 ",
		"emails":         "a@b.cd ",
		"ats":            "@",
		"assignments":    "pwd=",
		"escaped signs":  "key%3D",
		"names":          "a:",
		"passwords":      "pwd=a1b2c3 ",
		"tails":          "pwd=a1$b$c$d$e;",
		"quoted":         `pwd="a1&b2c" `,
		"passphrases":    `"pwd":"a b `,
		"variables":      `pwd="a1` + strings.Repeat("$a", 500) + `" `,
		"wide spaces":    "4111\u00a0",
		"prefixes":       "sk-ant-",
		"jwts":           "eyJ-",
		"pem":            "-----BEGIN " + "PRIVATE KEY-----",
		"urls":           "://a:b@",
		"flags":          " --a",
		"elements":       ">a</",
		"images":         "![](//",
		"html images":    "<img src=//",
		"code":           "\nfor a",
		"code lines":     `\tif `,
		"calls":          "();",
		"base64":         encode("ai:you:do:ai:yo") + " ",
		"nested base64":  encode(encode(repeatTo(900, "ai:you:do:"))) + " ",
		"ids":            "tax id 123456789 ",
		"lettered ids":   "AB 12 ",
		"wallets":        "1" + strings.Repeat("a", 33) + " ",
		"short prefixes": "re_SK-pat.s.",
		"records":        "name:key,value:",
		"pairs":          `"--token","`,
		"types":          `a: b[c] = "`,
		"rows":           "(pwd) values ('",
		"netrc":          "machine password ",
		"colours":        "a\x1b[0m",
		"titles":         "\x1b]a",
		"spelled titles": `\u001b]`,
		"full width":     "１",
		"near base64":    "a-",
	}
}

func BenchmarkHostile(b *testing.B) {
	units := hostile()
	for _, name := range slices.Sorted(maps.Keys(units)) {
		b.Run(name, func(b *testing.B) { benchmark(b, repeatTo(1<<20, units[name])) })
	}
}
