package dest_test

import (
	"net/mail"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/rules/dest"
)

const ambiguous = "?"

var cases = map[string]string{
	" ":                                 "",
	"HTTPS://User:pw@A.test.:8443/x?y":  "a.test",
	"a.test/v1?ids=1,2":                 "a.test",
	"a.test:8080":                       "a.test",
	"//a.test":                          "a.test",
	"localhost:3000/x":                  "localhost",
	"http://[::ffff:10.0.0.1]:80/":      "10.0.0.1",
	"https://a.test/?q=two words":       "a.test",
	"https://a.test?@b.test":            "a.test",
	"https://a.test:443@b.test/":        "b.test",
	"a.test, b.test":                    "a.test b.test",
	"EU@a.test;us@b.test\nops@c.test":   "eu@a.test us@b.test ops@c.test",
	`"Desk, EU" <eu@a.test>, us@b.test`: "eu@a.test us@b.test",
	"Désk <eu@a.test>":                  "eu@a.test",
	`"eu@a.test" <x@b.test>`:            "x@b.test eu@a.test",
	"eu@a.test, root":                   "eu@a.test root",
	"mailto:eu@a.test":                  "eu@a.test",
	"#General":                          "#general",
	"@desk":                             "@desk",
	"Front Desk":                        "front desk",
	"arn:aws:sns:topic":                 "arn:aws:sns:topic",

	`https://a.test\@b.test`:        ambiguous,
	"https://a@b.test@c.test":       ambiguous,
	"https://a%2etest":              ambiguous,
	"https://а.test":                ambiguous,
	"https://\u212a.test":           ambiguous,
	"a。test":                        ambiguous,
	"https://a.te\tst":              ambiguous,
	"x://a.test/<x@b.test>":         ambiguous,
	"https://a.test/,x@b.test":      ambiguous,
	"@b.test/x":                     ambiguous,
	"a.test, @b.test":               ambiguous,
	"a.test 2130706433/x":           ambiguous,
	"@x/@a.test":                    ambiguous,
	"2130706433/x":                  ambiguous,
	"localhos%74/x":                 ambiguous,
	"ｌocalhost":                     ambiguous,
	"b․test/x":                      ambiguous,
	"gopher:/b.test/x":              ambiguous,
	"https:b.test":                  ambiguous,
	"https:///b.test":               ambiguous,
	"http://2130706433/":            ambiguous,
	"http://0x7f.1/":                ambiguous,
	"http://010.0.0.1/":             ambiguous,
	"a.test/@b.test":                ambiguous,
	"a.test://b.test":               ambiguous,
	"me@a.test#.b.test":             ambiguous,
	"me@a.test\u2009":               ambiguous,
	"\u00a0https://a.test":          ambiguous,
	"https://a.test/ b.test":        ambiguous,
	"https://a.test/,http://b.test": ambiguous,
	"https://a.test,b.test":         ambiguous,
	"x%b.test@a.test":               ambiguous,
	"x@b.test@a.test":               ambiguous,
	"b.test?@a.test":                ambiguous,
	"mailto:eu@a.test?cc=x@b.test":  ambiguous,
	"<eu@a.test> x@b.test":          ambiguous,
	"eu@a.test\u200b":               ambiguous,
}

func TestParse(t *testing.T) {
	for text, want := range cases {
		found, ok := dest.Parse(text)
		var names []string
		for _, d := range found {
			names = append(names, d.String())
		}
		if got := strings.Join(names, " "); ok == (want == ambiguous) || ok && got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, ok, want)
		}
	}
}

// Whatever is not called ambiguous must include each place that Go's own parsers would send to.
func FuzzParse(f *testing.F) {
	for text := range cases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		found, ok := dest.Parse(text)
		var hosts []string
		if u, err := url.Parse(text); err == nil && strings.HasPrefix(u.Scheme, "http") && u.Host != "" {
			hosts = append(hosts, u.Hostname())
		}
		addresses, _ := mail.ParseAddressList(text)
		for _, a := range addresses {
			hosts = append(hosts, a.Address[strings.LastIndex(a.Address, "@")+1:])
		}
		for _, host := range hosts {
			host = strings.TrimSuffix(strings.ToLower(host), ".")
			if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
				host = ip.Unmap().String()
			}
			if ok && !slices.ContainsFunc(found, func(d dest.Dest) bool { return d.Name == host }) {
				t.Fatalf("%q gives %v, without %q", text, found, host)
			}
		}
	})
}
