package detect_test

import (
	"strings"
	"testing"

	"github.com/bridle/bridle/detect"
)

// marked returns text without its «marks», and what they enclose as findings of a kind.
func marked(kind, text string) (plain string, want []string) {
	for _, part := range strings.Split(text, "«")[1:] {
		inside, _, _ := strings.Cut(part, "»")
		want = append(want, kind+"="+inside)
	}
	return strings.NewReplacer("«", "", "»", "").Replace(text), want
}

func TestPII(t *testing.T) {
	for kind, texts := range map[string][]string{
		"email": {
			"Write to «ann.lee+news@mail.example.org».", "<«josé@correo.example»>", `to:\n«bo@example.com»\n`,
			"?to=«bo%40example.com»&cc=", "邮箱«li@example.cn»谢谢", "'«pat.o'neil@example.ie»'",
			"logo@2x.png", "react@18.2.0", "git@github.com:org/repo", "ssh://deploy@build.example.com/srv", "@ann @bo",
		},
		"ssn": {
			"She gave «219-09-9999» on the form", "SSN: «219099999»", "social security no. «219 09 9999»", "tax id «219-09-9999»",
			"000-12-3456", "666-12-3456", "219099999", "part 219-09-9999", "1-219-09-9999-4",
		},
		"card": {
			"«4242 4242 4242 4242» 12 28", "«5555-5555-5555-4444»", "amex «3782 822463 10005»", "«6011111111111117»,",
			"pay the invoice with «4242424242424242»", "order number 4242424242424242",
			"«3530111333300000»", "«30569309025904»", "«675964982648»", "card «5700000000000002»",
			"4242424242424241", "5700000000000002", "order_id: 4242424242424242", "0.4242424242424242",
			"1766000000000", "1234567812345670", "a4242424242424242",
			"«4242.4242.4242.4242»", "card-«4242424242424242»", "4acc-4242424242424242",
		},
		"iban": {
			"Pay «DE89 3704 0044 0532 0130 00» today", "«GB82WEST12345698765432».", "«nl91abna0417164300»",
			"DE89370400440532013001", "DE893704004405320130001", "ZZ89370400440532013000",
		},
		"ip": {
			"from «203.0.113.9».", "http://«192.168.1.20»:8080/", "«10.0.0.0»/8", "dns «9.9.9.9»",
			"[«2001:db8::8a2e:370:7334»]:443", "«2001:db8:0:1:2:3:4:5»", "«fe80::1»",
			"127.0.0.1", "0.0.0.0", "255.255.255.0", "300.1.1.1", "1.3.6.1.4.1", "version 10.2.14.301", "version 10.20.14.30",
			"Chrome/120.0.0.0", "see 7.18.1.4", "lib==24.10.0.84", "12:30:45", "00:1a:2b:3c:4d:5e", "face::add",
		},
		"phone": {
			"«+44 20 7946 0123»", "«+14155550123»", "«+41 (0)44 668 18 00»", "«(415) 555-0123»", "«1-800-555-0123»",
			"«415.555.0123 ext. 12»", "Tel. «030 901820»", "Fax:\n«4155550123»", "«555 0123» (office)",
			"call me on «0412 345 678» after six", "mobile «555-0123» or «555-0124»", "reach us at «01 23 45 67 89»",
			"4155550123", "call on 2026-03-14", "call at 14.03.2026 10:30", "order 415-555-0123", "tool call id 48213377",
			"call 1766000000", "+2147483647", "+12.3456789012", "office 2019-2024", "555 0123\nFax: none",
			"The office is at 1200 4410 Main Street", "phone sales hit $1234567",
			"Tel. «030/1234567»", "«+49 30/1234567»", "My number is «415 555 0123»", "call on 03/14/2026",
			"tool call 48213377 failed", "order 48213377 - call back",
		},
	} {
		for _, text := range texts {
			plain, want := marked(kind, text)
			expect(t, detect.PII, "", plain, want...)
		}
	}
}

func TestPIIByFieldName(t *testing.T) {
	expect(t, detect.PII, "phone_number", "4155550123", "phone=4155550123")
	expect(t, detect.PII, "contacts[2].mobilePhone", "555 0123", "phone=555 0123")
	expect(t, detect.PII, "ssn", "219099999", "ssn=219099999")
	expect(t, detect.PII, "clientIp", "8.8.4.4", "ip=8.8.4.4")
	expect(t, detect.PII, "note", "4242424242424242", "card=4242424242424242")
	expect(t, detect.PII, "orderId", "4242424242424242")
	expect(t, detect.PII, "phone_id", "4155550123")
	expect(t, detect.PII, "call_created_at", "1766000000")
	expect(t, detect.PII, "app_version", "10.20.14.30")
}

func TestPastedSeparators(t *testing.T) {
	for mark, forms := range map[string][]string{
		" ": {"\u00a0", "\u2007", "\u2009", "\u202f", "\u3000", "&nbsp;", `\u00a0`, "%20"},
		"-": {"\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\u2212", "&#8209;", `\u2013`},
	} {
		for _, form := range forms {
			for _, c := range []sample{
				{"card", "paid by «4242_4242_4242_4242»."},
				{"card", "«3782_822463_10005»"},
				{"iban", "to «DE89_3704_0044_0532_0130_00» today"},
				{"ssn", "SSN «219_09_9999»"},
				{"phone", "«+44_20_7946_0123»"},
				{"phone", "«(415)_555_0123»"},
				{"phone", "«555_0123»_fax"},
				{"phone", "office 2019_2024"},
			} {
				text, want := marked(c.kind, strings.ReplaceAll(c.text, "_", form))
				expect(t, detect.PII, "", text, want...)
			}
			if mark == "-" {
				expect(t, detect.PII, "", strings.ReplaceAll("219-09-9999-4, call on 2026-03-14", mark, form))
			}
		}
	}
	expect(t, detect.PII, "", "4242 4242\u00a04242\u20094242", "card=4242 4242\u00a04242\u20094242")
	expect(t, detect.PII, "", "phone—555 0123\u00a0ext.\u00a012", "phone=555 0123\u00a0ext.\u00a012")
	expect(t, detect.PII, "", "1\u2011219\u201109\u20119999")
	expect(t, detect.PII, "", `4242\t4242\t4242\t4242`)
}
