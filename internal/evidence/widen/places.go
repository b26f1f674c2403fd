package widen

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/internal/evidence/widen/regular"
	"github.com/bridle/bridle/internal/rules/dest"
)

// These take in all that dest.Parse can return, and a little more.
const (
	anyHost    = `([a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f]*:[0-9a-f:]*)`
	anyAddress = `[a-z0-9._+='&$*^~{}-]+@` + anyHost
	// Other text has no dot in what could be a host, and no @ but at its start.
	anyOther = `@[^@.]*([/?#][^@]*)?|@[^@/?#]*[,;:\pZ][^@]*|[^@./?#:]+|[^@./?#:]*[/?#:][^@]*`

	octet = `(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
	ipv4  = `(^|@|^::)(` + octet + `\.){3}` + octet + `($|[/?#])`
)

// A form is one sort of destination.
type form struct {
	within string
	// usual picks out the texts that make better examples.
	usual string
	read  func(text string) dest.Dest
}

var forms = []form{
	{anyHost, `\.[a-z][a-z]+$`, func(text string) dest.Dest { return dest.Dest{Name: text, Host: true} }},
	{anyAddress, `\.[a-z][a-z]+$`, func(text string) dest.Dest {
		return dest.Dest{Name: text[strings.IndexByte(text, '@')+1:], Address: text, Host: true}
	}},
	{anyOther, `^[^ :]+$|^[a-z]+:[^/ ]+$`, func(text string) dest.Dest { return dest.Dest{Name: text} }},
}

// places returns a destination from each class that the patterns can tell apart, the usual ones ahead.
func places(patterns []dest.Pattern, work *int) []dest.Dest {
	found := []dest.Dest{{Name: "example.com", Host: true}}
	var odd []dest.Dest
	for i, f := range forms {
		if len(patterns) == 0 {
			break
		}
		usual := regexp.MustCompile(f.usual)
		s := splitPlaces(patterns, i)
		s.Regexp(regular.Within, "", regexp.MustCompile(`^(`+f.within+`)$`))
		s.Regexp(regular.Plain, "usual", usual)
		for text := range s.Classes(work) {
			if d := f.read(text); spell(d) != "" && usual.MatchString(text) {
				found = append(found, d)
			} else {
				odd = append(odd, d)
			}
		}
	}
	slices.SortStableFunc(odd, func(a, b dest.Dest) int { return min(len(spell(b)), 1) - min(len(spell(a)), 1) })
	seen, class := map[string]bool{}, make([]byte, len(patterns))
	return slices.DeleteFunc(append(found, odd...), func(d dest.Dest) bool {
		*work -= len(patterns) / 2
		for i, p := range patterns {
			if class[i] = 0; p.Match(d) {
				class[i] = 2
			} else if p.Might(d) {
				class[i] = 1
			}
		}
		key := strconv.FormatBool(d.Host) + string(class) // A link can lead to a host, and to nothing else.
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// splitPlaces tells apart all that dest.Pattern's Match and Might look at, in one of the forms.
func splitPlaces(patterns []dest.Pattern, form int) *regular.Splitter {
	const address, other = 1, 2
	s, numeric := new(regular.Splitter), false
	for _, p := range patterns {
		pieces := regular.Pieces(p)
		numeric = numeric || strings.Trim(string(p), "0123456789.*") == "" && strings.Contains(string(p), ".")
		if form == other {
			s.Front("front "+string(p), "#/?", pieces...)
		}
		if form == address && !strings.Contains(string(p), "@") {
			pieces = regular.Pieces("*@" + p)
		}
		s.Glob(regular.Plain, "whole "+string(p), pieces...)
	}
	if numeric {
		s.Regexp(regular.Plain, "numeric", regexp.MustCompile(ipv4))
	}
	return s
}
