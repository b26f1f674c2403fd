package dest

import (
	"errors"
	"net/netip"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/internal/base/glob"
)

// A Pattern is a glob on destinations.
type Pattern glob.Glob

// ParsePattern refuses a glob that looks right but that no destination could match,
// since in a block rule that would be a silent hole.
func ParsePattern(text string) (Pattern, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if ip, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return Pattern(ip.Unmap().String()), nil
	}
	front, path := splitPath(text)
	isHost := looksLikeHost(front)
	switch {
	case strings.Contains(text, "://") || isHost && (path != "" || strings.Contains(front, ":")):
		return "", errors.New("a URL is matched by its host alone; " +
			`write the host with no scheme, port, path or mask, as in "api.example.com" or "10.0.*"`)
	case strings.ContainsAny(text, "?[]{}^\\"):
		return "", errors.New("* is the one wildcard")
	case (strings.ContainsFunc(text, separator) || strings.Contains(text, "|")) && strings.Contains(text, "."):
		return "", errors.New("it holds several patterns; write them as a list")
	case strings.HasPrefix(text, "."), strings.HasPrefix(text, "@") && strings.Contains(text, "."):
		return "", errors.New("it lacks its start; put a * in front")
	case isHost && utf8.RuneCountInString(text) != len(text):
		return "", errors.New("hosts are matched in ASCII; write the xn-- form")
	}
	return Pattern(strings.TrimSuffix(text, ".")), nil
}

// Match reports whether d fits p. An address is its domain unless p has an @.
func (p Pattern) Match(d Dest) bool {
	switch {
	case strings.Contains(string(p), "@"):
		return glob.Glob(p).Match(d.String())
	case strings.HasPrefix(string(p), "*.") && !d.Host:
		return false
	case strings.Contains(string(p), ".") && strings.Trim(string(p), "0123456789.*") == "" && strings.Trim(string(p), ".*") != "":
		// Anyone can have a host named 10.0.example.com.
		if _, err := netip.ParseAddr(d.Name); err != nil {
			return false
		}
	}
	return glob.Glob(p).Match(d.Name)
}

// Might reports whether d would fit p if a tool took it for a URL, as "intranet/admin" may be.
func (p Pattern) Might(d Dest) bool {
	front, _ := splitPath(d.Name)
	return !d.Host && p.Match(Dest{Name: front, Host: true})
}
