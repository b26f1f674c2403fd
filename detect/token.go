package detect

import "strings"

// A tokenFormat is a vendor's token: a prefix, then a run of one alphabet.
type tokenFormat struct {
	kind     string
	prefixes string // Separated by spaces.
	alphabet *charset
	// least is the length of the shortest body. There is no longest, since vendors
	// lengthen their tokens and a mask must not leave a tail.
	least int
	// fit, if set, looks closer at a body that is at the start of rest. It returns
	// the body's true length, or 0 if this is no token.
	fit func(body, rest string) int
}

var tokenFormats = []tokenFormat{
	{"anthropic_key", "sk-ant-", url64, 24, ifRandom},
	{"aws_key", "AKIA ASIA ABIA ACCA", alnum, 16, upperCase(16)},
	{"aws_key", "A3T", alnum, 17, upperCase(17)},
	{"bedrock_key", "ABSK", std64, 109, padded},
	{"bridle_key", "bridle_", alnum, 26, upperCase(26)},
	{"github_token", "ghp_ gho_ ghu_ ghs_ ghr_", alnum, 30, nil},
	{"github_token", "ghs_", url64, 19, wrappedJWT},
	{"github_token", "github_pat_", wordChars, 60, nil},
	{"gitlab_token", "glpat- gldt- glrt- glft- glffct- glsoat- glptt- glimt- glagent- gloas- glcbt-", url64, 20, routable},
	{"google_key", "AIza", url64, 35, nil},
	{"google_key", "GOCSPX- ya29.", url64, 28, nil},
	{"huggingface_token", "hf_ api_org_", alnum, 34, nil},
	{"npm_token", "npm_", alnum, 36, nil},
	{"openai_key", "sk-proj- sk-svcacct- sk-admin-", url64, 20, ifRandom},
	{"openai_key", "sk-", alnum, 32, ifRandom},
	{"slack_token", "xoxb- xoxp- xoxe- xapp- xoxo- xoxs- xoxe.xoxb- xoxe.xoxp-", url64, 16, ifNumbered},
	{"slack_token", "xoxa- xoxr-", url64, 8, nil},
	{"slack_webhook", "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", std64, 40, nil},
	{"stripe_key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", alnum, 10, nil},
	{"webhook_secret", "whsec_", std64, 24, nil},
}

func tokenAnchors() []anchor {
	var anchors []anchor
	for i, format := range tokenFormats {
		match := func(s *scanner, start, body int) { s.token(i, start, body) }
		for prefix := range strings.FieldsSeq(format.prefixes) {
			anchors = append(anchors, anchor{keyword: prefix, match: match})
		}
	}
	return anchors
}

// token matches the format of that index, whose prefix spans start to body.
func (s *scanner) token(index, start, body int) {
	format := &tokenFormats[index]
	if start < s.tried[index] {
		return
	}
	end := format.alphabet.skip(s.text, body)
	if end-body < format.least {
		return
	}
	s.tried[index] = end
	if format.fit != nil {
		end = body + format.fit(s.text[body:end], s.text[body:])
	}
	if end == body || filler(s.text[body:end]) {
		return
	}
	if s.text[body-1] == '/' {
		start = body // The prefix is a URL, and a mask never covers a host.
	}
	s.takeToken(format.kind, start, end)
}

// takeToken reports a secret that is known by its own shape. If it has just been reported
// for the name before it, the more exact kind replaces the general one.
func (s *scanner) takeToken(kind string, start, end int) {
	if n := len(s.found); n > 0 && s.found[n-1].Category == Secret {
		last := &s.found[n-1]
		if last.Start == start && (last.Kind == "credential" || last.Kind == "auth_header" || last.Kind == "url_password") {
			last.Kind, last.End = kind, max(last.End, end)
			s.taken = max(s.taken, end)
			return
		}
		if last.Start <= start && end <= last.End {
			return
		}
	}
	s.take(Secret, kind, start, end)
}

func ifRandom(body, _ string) int {
	if !random(body) {
		return 0
	}
	return len(body)
}

func ifNumbered(body, _ string) int {
	if !digits[body[0]] {
		return 0
	}
	return len(body)
}

// upperCase fits a body of exactly n capitals and digits.
func upperCase(n int) func(body, rest string) int {
	return func(body, _ string) int {
		if len(body) != n || lowers.count(body) > 0 {
			return 0
		}
		return n
	}
}

var padding = setOf("=")

func padded(body, rest string) int { return padding.skip(upTo(rest, len(body), 2), len(body)) }

func wrappedJWT(_, rest string) int { return jwtLength(rest) }

// routable takes in what follows a GitLab token that carries routing data: perhaps a
// two-character version, then nine characters of length and checksum.
func routable(body, rest string) int {
	part := func(i, size int) bool {
		return byteAt(rest, i) == '.' && alnum.skip(upTo(rest, i, size+2), i+1) == i+1+size
	}
	end := len(body)
	if part(end, 2) {
		end += 3
	}
	if part(end, 9) && digits[rest[end+1]] {
		return end + 10
	}
	return len(body)
}

func (s *scanner) jwt(start, _ int) {
	if start < s.jwtEnd {
		return
	}
	s.jwtEnd = url64.skip(s.text, start)
	if n := jwtLength(s.text[start:]); n > 0 {
		s.takeToken("jwt", start, start+n)
	}
}

// jwtLength returns the length of the JSON Web Token at the start of text, or 0.
func jwtLength(text string) int {
	const shortestPart = 16
	header := url64.skip(text, 0)
	if header < shortestPart || !strings.HasPrefix(text[header:], ".ey") {
		return 0
	}
	claims := url64.skip(text, header+1)
	if claims-header < shortestPart || byteAt(text, claims) != '.' {
		return 0
	}
	if signature := url64.skip(text, claims+1); signature-claims > shortestPart {
		return signature
	}
	return claims + 1 // Unsigned. A short third part could be the end of a host name.
}
