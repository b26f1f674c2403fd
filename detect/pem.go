package detect

import "strings"

var (
	labelChars = setOf(upperChars + digitChars + " ")
	pemChars   = setOf(alnumChars + "+/=")
)

const (
	pemDashes = "-----"
	// fullLine is the least width of a line of key material that is not the last.
	fullLine = 40
	// leastKey is the least amount of key material.
	leastKey = 64
	// mostNoise is how much other text may come between two lines of one key: enough
	// for the headers of an encrypted key, or the quoting of a string in a program.
	mostNoise = 256
)

// privateKey matches a PEM block. A well-formed block is one span, from BEGIN to END.
// In any other, each run of key material is a span, and whatever else is there stays
// in sight: it could be a command.
func (s *scanner) privateKey(start, label int) {
	body, ok := privateLabel(s.text, label)
	if !ok {
		return
	}
	runs, stop := keyRuns(s.text, body)
	size := 0
	for _, run := range runs {
		size += run.end - run.start
	}
	if size < leastKey {
		return
	}
	const footer = pemDashes + "END "
	if len(runs) == 1 && skipBreaks(s.text, body) == runs[0].start &&
		skipBreaks(s.text, runs[0].end) == stop && strings.HasPrefix(s.text[stop:], footer) {
		if end, ok := privateLabel(s.text, stop+len(footer)); ok {
			runs[0] = span{start, end}
		}
	}
	for _, run := range runs {
		s.takeToken("private_key", run.start, run.end)
	}
}

type span struct{ start, end int }

// privateLabel reads the rest of a BEGIN or END line, if it names a private key.
func privateLabel(text string, i int) (end int, ok bool) {
	end = labelChars.skip(upTo(text, i, 32), i)
	algorithm, ok := strings.CutSuffix(strings.TrimSuffix(text[i:end], " BLOCK"), "PRIVATE KEY")
	ok = ok && strings.Count(algorithm, " ") <= 2 && strings.HasPrefix(text[end:], pemDashes)
	return end + len(pemDashes), ok
}

// keyRuns returns the runs of key material from i on, and where it stopped reading,
// which is at the next BEGIN or END line at the latest.
func keyRuns(text string, i int) (runs []span, stop int) {
	last, lastFull := i, false // The end of the latest line of material, and its sort.
	for {
		next := skipBreaks(text, i)
		if next == len(text) || next-last > mostNoise || strings.HasPrefix(text[next:], pemDashes) {
			return runs, next
		}
		end := pemChars.skip(text, next)
		line, adjoins := text[next:end], len(runs) > 0 && i == last
		// Half of base64 is capitals and digits. Commands and paths have few.
		dense := len(line) - lowers.count(line) - strings.Count(line, "/")
		full := len(line) >= fullLine && dense >= len(line)/4
		tail := lastFull && dense > len(line)/8 && (len(line)%4 == 0 || strings.HasSuffix(line, "="))
		checksum := len(line) == 5 && line[0] == '='
		switch {
		case adjoins && (full || tail || checksum):
			runs[len(runs)-1].end, last, lastFull = end, end, full
		case full || tail:
			runs, last, lastFull = append(runs, span{next, end}), end, full
		case line != "":
			lastFull = false
		}
		i = max(end, next+1)
	}
}

// skipBreaks skips white space and escaped line breaks.
func skipBreaks(text string, i int) int {
	for {
		i = spaces.skip(text, i)
		j := backslashes.skip(upTo(text, i, 4), i)
		if c := byteAt(text, j); j == i || c != 'n' && c != 'r' {
			return i
		}
		i = j + 1
	}
}

var backslashes = setOf(`\`)
