package call

import (
	"regexp"
	"strings"
	"sync"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
)

var concealedText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(regexp.QuoteMeta(marker) + `[^\]]*\]`) })

// A Revived call is a stored one, made fit to be judged again.
type Revived struct {
	// Call has a stand-in of the same length for each secret that it carried.
	*Call
	Hits []Hit
	// Secrets are the texts that held one, carried or not. They have no Findings.
	Secrets []Hit
	// Repeats says that some secret stood in several places, so that it may have been an Echo.
	Repeats bool
}

// Revive puts the Findings that were stored with a concealed call back on its texts. A finding
// names its field, which does not always tell one text from another. Then a call with no
// secret is scanned afresh, and one with a secret is not ok.
func (c *Call) Revive(found []detect.Finding) (u Revived, ok bool) {
	byField, seen := map[string][]detect.Finding{}, map[string]bool{}
	for _, f := range found {
		byField[f.Field] = append(byField[f.Field], f)
	}
	var places trail
	placed, exact := 0, len(found) < maxFindings
	u.Call = c.rewrite(func(ordinal int, part string, path []jsonv.Step, text string, isKey bool) string {
		if len(found) == 0 && !strings.Contains(text, marker) {
			return text
		}
		hit := Hit{Part: part, IsKey: isKey, ordinal: ordinal, place: places.to(part, path)}
		var own []detect.Finding
		if !isKey && hit.Carried() {
			own = byField[hit.Field()]
		}
		text, markers := standIn(text, own)
		for _, m := range markers {
			u.Repeats, seen[m] = u.Repeats || seen[m], true
		}
		if markers != nil {
			u.Secrets = append(u.Secrets, hit)
		}
		if own != nil {
			placed, exact = placed+len(own), exact && detect.Inspect(nearestKey(path)) == nil && within(text, own)
			hit.Text, hit.Findings = text, own
			u.Hits = append(u.Hits, hit)
		}
		return text
	})
	if exact && placed == len(found) {
		return u, true
	}
	u.Hits = u.Scan()
	return u, u.Secrets == nil
}

// standIn undoes conceal as far as it can, and returns the markers that it met.
func standIn(text string, found []detect.Finding) (_ string, markers []string) {
	if !strings.Contains(text, marker) {
		return text, nil
	}
	done := 0
	return concealedText().ReplaceAllStringFunc(text, func(m string) string {
		if m == escaped {
			return marker
		}
		markers = append(markers, m)
		for ; len(found) > 0; found = found[1:] {
			if f := found[0]; f.Category == detect.Secret && f.End > done && f.End > f.Start {
				length := f.End - max(f.Start, done)
				done = f.End
				return strings.Repeat("X", min(length, maxStandIn))
			}
		}
		return m
	}), markers
}

// maxStandIn keeps a damaged offset from asking for all memory.
const maxStandIn = 1 << 20

func within(text string, found []detect.Finding) bool {
	for _, f := range found {
		if f.Start < 0 || f.End < f.Start || f.End > len(text) {
			return false
		}
	}
	return true
}

// Masked returns v with whatever secrets and personal data the detectors find in it masked.
func Masked(v jsonv.Value) jsonv.Value {
	c := &Call{Args: v}
	return c.Replace(c.Scan(), func(hit Hit) string { return detect.Redact(hit.Text, hit.Findings) }).Args
}
