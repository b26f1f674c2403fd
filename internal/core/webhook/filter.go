package webhook

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/state/identity"
)

// A filter says which notices a webhook is sent, as a list of globs on types and of roles: "approval.*,role:finance".
// The empty filter passes the three types of the first release, whose receivers may take any notice for one of those.
type filter string

const everything filter = "*"

// cutFilter splits FILTER=URL, or returns a URL that has none.
func cutFilter(text string) (_ filter, url string, _ error) {
	before, after, found := strings.Cut(text, "=")
	if !found || strings.Contains(before, "://") {
		return "", text, nil
	}
	f := filter(before)
	globs, roles := f.parts()
	if slices.Contains(roles, "") {
		return "", "", errors.New("a webhook's filter has role: with no name; write it as role:finance=URL")
	}
	for _, g := range globs {
		if !slices.ContainsFunc(types, g.Match) {
			return "", "", fmt.Errorf("a webhook's filter has a word that is neither role:NAME nor matches any of %s", strings.Join(types, ", "))
		}
	}
	return f, after, nil
}

func (f filter) parts() (globs []glob.Glob, roles []string) {
	for word := range strings.SplitSeq(string(f), ",") {
		if role, ok := strings.CutPrefix(word, "role:"); ok {
			roles = append(roles, role)
		} else {
			globs = append(globs, glob.Glob(word))
		}
	}
	return globs, roles
}

func (f filter) passes(n notice) bool {
	if f == "" {
		return n.Type == Requested || n.Type == Approved || n.Type == Rejected
	}
	globs, roles := f.parts()
	return (globs == nil || glob.Any(globs, n.Type)) && (roles == nil || slices.ContainsFunc(roles, n.concerns))
}

// concerns reports whether people with a role can act on n.
func (n notice) concerns(role string) bool {
	if n.Data.ApprovalID == "" {
		return role == identity.Admin
	}
	return slices.ContainsFunc(n.Data.Requires, func(need intent.Requirement) bool { return need.Role == "" || need.Role == role })
}
