package detect

import (
	"iter"
	"strings"
)

// A tokenFormat is one shape of the vendors table, split at the keyword that starts its matcher. The rest is read
// from the table's own text at each match, so that a program's start compiles nothing.
type tokenFormat struct {
	kind string
	// head is what stands before the keyword, and has no open run but at its start. With no keyword, tail is the whole shape.
	head, keyword, tail string
	mustBeRandom        bool
}

// tokenFormats yields the formats in the table's order.
func tokenFormats() iter.Seq[tokenFormat] {
	return func(yield func(tokenFormat) bool) {
		for line := range strings.Lines(vendors) {
			kind, shapes, _ := strings.Cut(line, " ")
			for shape := range strings.FieldsSeq(shapes) {
				f := tokenFormat{kind: kind}
				shape, f.mustBeRandom = strings.CutSuffix(shape, "?")
				run := strings.IndexByte(shape, '{')
				prefix := shape[:run]
				f.tail = shape[run:]
				if prefix == "" {
					f.splitAtSymbol()
					prefix = f.keyword
				}
				before, rest, _ := strings.Cut(prefix, "(")
				choices, after, _ := strings.Cut(rest, ")")
				for choice := range strings.SplitSeq(choices, "|") {
					f.keyword = before + choice + after
					if !yield(f) {
						return
					}
				}
			}
		}
	}
}

// splitAtSymbol takes the keyword of a shape with no prefix from its last text with a symbol, since the scanner stops at each symbol.
func (f *tokenFormat) splitAtSymbol() {
	shape := f.tail
	for i := 0; i < len(shape); i++ {
		if shape[i] == '{' {
			i += strings.IndexByte(shape[i:], '}')
		} else if !alnum[shape[i]] {
			end := i + strings.IndexByte(shape[i:]+"{", '{')
			f.head, f.keyword, f.tail = shape[:i], shape[i:end], shape[end:]
			i = end - 1
		}
	}
}

// A run is the "{32+hex}" of a shape.
type run struct {
	least    int
	open     bool
	alphabet string
}

// cutRun splits off the run that shape starts with.
func cutRun(shape string) (r run, rest string) {
	i := 1
	for ; digits[shape[i]]; i++ {
		r.least = r.least*10 + int(shape[i]-'0')
	}
	if shape[i] == '+' {
		r.open, i = true, i+1
	}
	end := i + strings.IndexByte(shape[i:], '}')
	r.alphabet = shape[i:end]
	return r, shape[end+1:]
}

var (
	upperAlnum  = setOf(upperChars + digitChars)
	lowerAlnum  = setOf(lowerChars + digitChars)
	dottedChars = setOf(alnumChars + "-_.")
	tildeChars  = setOf(alnumChars + "-_.~")
	signedChars = setOf(alnumChars + "+/-_=")
	quotedChars = setOf(alnumChars + "+/-_=%")
	padding     = setOf("=")
)

func alphabetOf(name string) *charset {
	switch name {
	case "digit":
		return digits
	case "hex":
		return hexDigits
	case "upper":
		return upperAlnum
	case "lower":
		return lowerAlnum
	case "alnum":
		return alnum
	case "word":
		return wordChars
	case "url", "routed":
		return url64
	case "b64":
		return std64
	case "any":
		return any64
	case "signed": // Base64 with more after its padding.
		return signedChars
	case "quoted": // Base64 as it stands in a URL.
		return quotedChars
	case "dotted":
		return dottedChars
	case "tilde":
		return tildeChars
	}
	panic("detect: no alphabet " + name)
}

// token matches the format of that index, whose keyword spans start to body.
func (s *scanner) token(index, start, body int) {
	f, text := &s.formats[index], s.text
	if start < s.tokenEnd || s.offset+int64(start) < s.tried[index] {
		return
	}
	if f.head != "" {
		start = s.headStart(f.head, start)
	}
	if start < 0 {
		return
	}
	end, ok := s.readShape(index, f.tail, body)
	if !ok {
		return
	}
	if strings.HasSuffix(f.keyword, "/") || strings.HasSuffix(f.keyword, "|") {
		start = body
	} else if f.head != "" {
		body = start
	}
	// A few letters start pieces of base64 by chance, as in a lock file's hashes.
	if f.mustBeRandom && alnum.all(f.keyword) && (start > s.escapeEnd && any64.at(text, start-1) || signedChars.at(text, end)) {
		return
	}
	// The start of a body tells enough, and every format may be asked about the same long one.
	if sample := upTo(text[:end], body, 256)[body:]; filler(sample) || (f.mustBeRandom || isPhrase(sample)) && !drawn(sample) {
		return
	}
	s.tokenEnd = end
	s.takeToken(f.kind, start, end)
}

// headStart returns where a head that ends at i starts, or -1 if the text has no such head.
func (s *scanner) headStart(head string, i int) int {
	const longestOpenRun = 16
	for head != "" {
		if last := head[len(head)-1]; last != '}' {
			if byteAt(s.text, i-1) != last {
				return -1
			}
			head, i = head[:len(head)-1], i-1
			continue
		}
		at := strings.LastIndexByte(head, '{')
		r, _ := cutRun(head[at:])
		floor := i - r.least
		if r.open {
			floor = i - longestOpenRun
		}
		start := alphabetOf(r.alphabet).back(s.text, i, floor)
		if i-start < r.least {
			return -1
		}
		head, i = head[:at], start
	}
	// Telegram's addresses join the token to "bot".
	if i > s.escapeEnd && alnum.at(s.text, i-1) && !strings.HasSuffix(s.text[:i], "/bot") {
		return -1
	}
	return i
}

// readShape returns where shape ends, if the text has it at i and no word goes on from there.
func (s *scanner) readShape(index int, shape string, i int) (end int, ok bool) {
	text := s.text
	for shape != "" {
		if shape[0] != '{' {
			if byteAt(text, i) != shape[0] {
				return 0, false
			}
			shape, i = shape[1:], i+1
			continue
		}
		var r run
		r, shape = cutRun(shape)
		if r.open {
			end = alphabetOf(r.alphabet).skip(text, i)
		} else {
			end = alphabetOf(r.alphabet).skip(upTo(text, i, r.least), i)
		}
		if end-i < r.least {
			return 0, false
		}
		if r.open {
			s.tried[index] = s.offset + int64(end)
		}
		if shape == "" && (r.open || r.alphabet == "b64") {
			end = r.lastEnd(text, i, end)
			return end, end-i >= r.least
		}
		// A run of fixed length must not be a piece of a longer one, as in base64 data.
		if shape == "" && r.alphabet == "url" && url64.at(text, end) {
			return 0, false
		}
		i = end
	}
	return i, !alnum.at(text, i)
}

// lastEnd settles the end of a token whose last run spans start to end.
func (r run) lastEnd(text string, start, end int) int {
	switch r.alphabet {
	case "b64", "any":
		return padding.skip(upTo(text, end, 2), end)
	case "routed":
		return routingEnd(text, end)
	case "dotted", "tilde":
		end = sentenceEnds.back(text, end, start)
		// A mask never covers a host, so a run that ends like one is cut at the first dot that it can spare.
		if holdsHost(text[max(start, end-20):end]) {
			return start + min(r.least+strings.IndexByte(text[min(start+r.least, end):end], '.'), end-start)
		}
	}
	return end
}

// routingEnd takes in what follows a GitLab token that carries routing data: perhaps a
// two-character version, then nine characters of length and checksum.
func routingEnd(text string, body int) int {
	part := func(i, size int) bool {
		return byteAt(text, i) == '.' && alnum.skip(upTo(text, i, size+2), i+1) == i+1+size
	}
	end := body
	if part(end, 2) {
		end += 3
	}
	if part(end, 9) && (digits[text[end+1]] || end > body && !letters.all(text[end+1:end+10])) {
		return end + 10
	}
	return body
}

// isPhrase reports whether body is written as a name of several words is: with many dashes or underscores, and in one case.
func isPhrase(body string) bool {
	marks := strings.Count(body, "_") + strings.Count(body, "-")
	return marks >= 2 && marks*12 >= len(body) && (uppers.count(body) == 0 || lowers.count(body) == 0)
}

// drawn is a kinder test than random, for a body that has a vendor's prefix in its favour.
func drawn(body string) bool {
	numerals := digits.count(body)
	return random(body) || numerals*5 >= len(body) || numerals > 1 && mixed(body) && uppers.count(body)*4 >= len(body)
}

// takeToken reports a secret that is known by its own shape. If it has just been reported
// for the name before it, the more exact kind replaces the general one.
func (s *scanner) takeToken(kind string, start, end int) {
	if n := len(s.found); n > 0 {
		last := &s.found[n-1]
		general := last.Kind == "credential" || last.Kind == "auth_header" || last.Kind == "url_password"
		// The digits that start a token may have passed for a phone number.
		if last.Start == start && (general || last.Category == PII && last.End < end) {
			last.Category, last.Kind, last.End = Secret, kind, max(last.End, end)
			s.taken = max(s.taken, end)
			return
		}
		if last.Category == Secret && !general && last.Start <= start && end <= last.End {
			return
		}
	}
	s.take(Secret, kind, start, end)
}

// braintree matches the secret end of "access_token$production$merchant$secret". A shell would expand the rest, so that stays in sight.
func (s *scanner) braintree(_, i int) {
	text := upTo(s.text, i, 2*longestName)
	for range 2 {
		i = lowerAlnum.skip(text, i)
		if byteAt(text, i) != '$' {
			return
		}
		i++
	}
	if end := hexDigits.skip(text, i); end-i >= 32 && !filler(text[i:end]) {
		s.takeToken("credential", i, end)
	}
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
