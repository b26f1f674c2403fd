package detect

import (
	"math/bits"
	"strings"
)

// A signal is one sort of evidence for source code. Prose and shell commands show one
// or two now and then; programs show many.
type signal uint16

const (
	importing signal = 1 << iota
	declaring
	binding
	branching
	returning
	opening
	terminating
	operating
	commenting
	calling
	selecting
	filtering
	joining
)

// codeShapes lists the ways each signal is written. In a shape, ^ is the start of a
// line and $ its end, both past any blanks; @ is a name; and ~ is the rest of a line,
// up to what the shape ends in. A shape starts with two literal characters.
var codeShapes = map[signal][]string{
	importing: {
		"^package @$", "^package @;", `^import "`, "^import (", "^import {", "^import @$", "^import @;", "^import @ as ",
		"^import @ from ", "^from @ import ", "^#include <", `^#include "`, "^using @;", "^use @::", "require('",
		`require("`, "^require '", "^#!/", "<?php",
	},
	declaring: {
		"func @(", "^func (", "def @(", "^def @$", "function @(", "function(", "function (", "fn @(", "fn @<", "fun @(",
		"^class @:", "^class @(", "^class @$", "class @ {", "class @ extends ", "^class @ < ", "^type @ struct", "struct @ {",
		"interface @ {", "^impl @", "void @(", "^int @(", "^public static ", "^public class ", "^CREATE TABLE ", "() {",
	},
	binding: {"const @ = ", "let @ = ", "let mut ", "var @ = ", "val @ = ", "int @ = ", ":= ", "self.@ = ", "this.@ = ", "^local @="},
	branching: {
		"if (", "for (", "while (", "switch (", "catch (", "} else", "^if ~{", "^if ~:", "^for ~{", "^for @ in ~:", "^for @, ~:",
		"^while ~:", "^with ~:", "^elif ", "^else:", "^try:", "^except ", "if [ ", "if [[ ", "; do$",
	},
	returning:   {"^return ", "^return;", "{ return ", "; return ", "^yield ", "^raise @(", "throw new "},
	opening:     {") {", "){", "):$", "=> {", "; then$", "^end$"},
	terminating: {");", "];$", "};$", "; }", "^fi$", "^done$", "^esac$"},
	operating:   {"== ", "!= ", "+= ", "-= ", "=> ", ") -> ", "++)", "++;"},
	commenting:  {"^// ", "^/* ", "^/**", `^"""`},
	calling:     {"()", `("`, "('", "^print(", `(f"`},
	selecting:   {"SELECT ", "INSERT INTO ", "UPDATE @ SET ", "DELETE FROM "},
	filtering:   {"WHERE @ = ", "WHERE @ > ", "WHERE @ < ", "WHERE @ IN ", "VALUES (", "PRIMARY KEY"},
	joining:     {"JOIN @ ", "GROUP BY ", "ORDER BY ", "NOT NULL"},
}

const (
	// leastSignals is how many different signals make a finding.
	leastSignals = 3
	// codeGap is the most text between two signals of one finding.
	codeGap = 240
	// longestLine bounds what a shape reads.
	longestLine = 120
)

// A codeRun is the stretch of text whose signals are being counted.
type codeRun struct {
	span
	signals signal
}

func codeAnchors() []anchor {
	var anchors []anchor
	for sig, shapes := range codeShapes {
		for _, shape := range shapes {
			shape, startsLine := strings.CutPrefix(shape, "^")
			literal := strings.IndexAny(shape+"$", "@~$")
			anchors = append(anchors, anchor{keyword: shape[:literal], match: func(s *scanner, start, end int) {
				if startsLine && !s.startsLine(start) {
					return
				}
				if end, ok := matchShape(shape[literal:], s.text, end); ok {
					s.signal(sig, start, end)
				}
			}})
		}
	}
	return anchors
}

func (s *scanner) startsLine(i int) bool {
	i = blanks.back(s.text, i, i-longestLine)
	before := s.text[:i]
	return i == 0 || before[i-1] == '\n' || strings.HasSuffix(before, `\n`) || strings.HasSuffix(before, `\t`)
}

func endsLine(text string, i int) bool {
	return i == len(text) || text[i] == '\n' || text[i] == '\r' || text[i] == '\\' && byteAt(text, i+1) == 'n'
}

var qualifiedChars = setOf(alnumChars + "_.*")

// matchShape returns where shape ends, if text has it at i.
func matchShape(shape, text string, i int) (end int, ok bool) {
	line := upTo(text, i, longestLine)
	for k := range len(shape) {
		switch start := i; shape[k] {
		case '@':
			i = qualifiedChars.skip(line, i)
			ok = i > start
		case '$':
			ok = endsLine(text, blanks.skip(line, i))
		case '~':
			for i < len(line) && !endsLine(text, i) {
				i++
			}
			return i, endsLine(text, i) && strings.HasSuffix(text[start:i], shape[k+1:])
		default:
			ok = byteAt(line, i) == shape[k]
			i++
		}
		if !ok {
			return 0, false
		}
	}
	return i, true
}

func (s *scanner) signal(sig signal, start, end int) {
	if s.code.signals == 0 || start-s.code.end > codeGap {
		s.endCode()
		s.code = codeRun{span: span{start, end}}
	}
	s.code.signals |= sig
	s.code.end = max(s.code.end, end)
}

func (s *scanner) endCode() {
	if bits.OnesCount16(uint16(s.code.signals)) >= leastSignals {
		s.report(Code, "source_code", s.code.start, s.code.end)
	}
}
