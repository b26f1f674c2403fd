package wild_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/base/wild"
)

// texts returns every text of up to n letters.
func texts(letters string, n int) []string {
	all := []string{""}
	for i := 0; len(all[i]) < n; i++ {
		for _, letter := range letters {
			all = append(all, all[i]+string(letter))
		}
	}
	return all
}

// Every pair of short patterns is compared by the texts that regular expressions say they match.
func TestAgainstEnumeration(t *testing.T) {
	patterns, names, matched := texts("ab"+wild.Any+wild.One, 3), texts("ab", 6), map[string]map[string]bool{}
	for _, p := range patterns {
		re := regexp.MustCompile("^" + strings.NewReplacer(wild.Any, ".*", wild.One, ".").Replace(p) + "$")
		matched[p] = map[string]bool{}
		for _, name := range names {
			matched[p][name] = re.MatchString(name)
		}
	}
	for _, a := range patterns {
		for _, b := range patterns {
			meet, covers := false, true
			for _, name := range names {
				meet, covers = meet || matched[a][name] && matched[b][name], covers && (matched[a][name] || !matched[b][name])
			}
			if wild.Meet(a, b) != meet {
				t.Errorf("Meet(%q, %q) is not %t", a, b, meet)
			}
			if !strings.Contains(a, wild.One) && wild.Covers(a, b) != covers {
				t.Errorf("Covers(%q, %q) is not %t", a, b, covers)
			}
		}
	}
}

func TestLeadingDot(t *testing.T) {
	if wild.Meet(wild.Star, ".env") || wild.Meet("."+wild.Any, wild.One+"env") || !wild.Meet(wild.Any, ".env") || !wild.Meet("."+wild.Star, ".env") {
		t.Error("a shell's wildcards, and no others, must skip a leading dot")
	}
}
