// Package script says what a short inline program may do, without running it.
//
// It knows what is harmless and calls the rest unknown, since a script that is wrongly called plain is wrongly allowed. Where
// versions or dialects of a language would split a text differently, the text is unknown too. Time is linear in the source.
package script

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Language is what a script is written in.
type Language uint8

// The languages that Read knows. JavaScript includes simple TypeScript, and Jq includes yq's expressions.
const (
	Python Language = iota
	JavaScript
	Perl
	Ruby
	Awk
	Sed
	Jq
	SQL
)

// Past any of these limits a script is unknown.
const (
	maxSource = 128 << 10 // Bytes.
	maxDepth  = 100       // Brackets within brackets, and variables that are defined by variables.
	maxValues = 64        // Paths that one expression may stand for.
	maxPath   = 1024      // Bytes.
)

// Script is what a script may do. Each list is sorted.
//
// A path is as written. In a glob, * may also match a leading dot and ** any depth. The home folder is ~, the working
// folder is . and the temporary folder is /tmp, however the script asks for them. Plain uses of the standard streams and /dev/null
// are left out.
type Script struct {
	Reads, Writes []string // Paths that it opens. Writes includes creating, removing and renaming.
	Lists         []string // Paths of which it learns names or metadata alone.
	ReadsArgs     bool     // It may open its own arguments for reading.
	Imports       []string // Modules not known to be harmless or harmful, which may do anything; and folders put on Python's sys.path.
	Mentions      []string // Every string in it that may be a path. When Unknown, also the words of its strings.
	Changes       bool     // SQL alone: it is more than a query.
	Unknown       bool     // It may start a process, use the network or the environment, compute code or a path; or it could not be read.
}

// Read says what the source may do. A source of more than 128 KiB is unknown, and has no Mentions.
func Read(language Language, source string) Script {
	readers := [...]func(*reader){readPython, readJavaScript, readPerl, readRuby, readAwk, readSed, readJq, readSQL}
	if len(source) > maxSource || int(language) >= len(readers) {
		return Script{Unknown: true}
	}
	r := &reader{language: language, rest: strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n"), open: -1}
	// Languages differ on whether these end a line, and so a comment. Only Python and JavaScript continue a line over CRLF.
	r.require(utf8.ValidString(source) && !strings.ContainsAny(r.rest, "\x00\r\u2028\u2029"))
	r.require(language <= JavaScript || !strings.Contains(source, "\\\r"))
	readers[language](r)
	r.gatherMentions()
	for _, list := range []*[]string{&r.Reads, &r.Writes, &r.Lists, &r.Imports, &r.Mentions} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return r.Script
}

// require makes the script unknown unless the condition holds.
func (r *reader) require(plain bool) {
	r.Unknown = r.Unknown || !plain
}

// touch adds paths to Reads, Writes or Lists.
func (r *reader) touch(list *[]string, paths ...string) {
	for _, path := range paths {
		// To gawk, /inet is the network. To Ruby, a leading bar starts a process.
		r.require(path != "" && !strings.HasPrefix(path, "/inet") && path[0] != '|' && !strings.Contains(path, "://"))
		// These lead to the environment, or to whichever file is open under a number.
		r.require(!strings.Contains(path, "/proc/") && !strings.Contains(path, "/dev/fd/"))
		r.require(r.language > JavaScript || list != &r.Writes || !has("/dev/stdout /dev/stderr", path))
		if !has("/dev/stdout /dev/stderr /dev/null", path) && (path != "/dev/stdin" || list == &r.Writes) {
			*list = append(*list, path)
		}
	}
}

func (r *reader) gatherMentions() {
	var texts []string
	for _, t := range r.tokens {
		if t.kind == literal || t.kind == inexact {
			texts = append(texts, t.text)
		}
	}
	for i, piece := range strings.Split(strings.NewReplacer("'", `"`, "`", `"`).Replace(r.unread), `"`) {
		if i%2 == 1 || !strings.ContainsAny(piece, " \n()[]{};=") {
			texts = append(texts, piece)
		}
	}
	for _, text := range texts {
		r.Mentions = append(r.Mentions, text)
		if r.Unknown {
			r.Mentions = append(r.Mentions, strings.Fields(text)...)
		}
	}
	r.Mentions = slices.DeleteFunc(slices.Concat(r.Mentions, r.Reads, r.Writes, r.Lists), func(text string) bool {
		return text == "" || len(text) > maxPath || strings.Contains(text, "\n")
	})
}

// plainVariables are the environment variables that a script may read by name.
const plainVariables = `HOME PATH PWD USER LOGNAME SHELL TERM LANG LC_ALL TZ TMPDIR EDITOR CI NODE_ENV NODE_PATH PYTHONPATH
	VIRTUAL_ENV CONDA_PREFIX GOPATH GOROOT JAVA_HOME RAILS_ENV XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME COLUMNS NO_COLOR PORT`

// has reports whether a list of words, separated by white space, holds the word. Tables are such constants so that they cost
// nothing when the program starts.
func has(list, word string) bool {
	for from := 0; word != ""; {
		at := strings.Index(list[from:], word)
		if at < 0 {
			break
		}
		at += from
		from = at + len(word)
		if (at == 0 || list[at-1] <= ' ') && (from == len(list) || list[from] <= ' ') {
			return !strings.ContainsAny(word, " \t\n")
		}
	}
	return false
}
