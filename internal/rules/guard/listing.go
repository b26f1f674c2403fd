package guard

import "github.com/bridle/bridle/internal/base/glob"

// Listing returns how the policy's tools, rules or budgets name a tool, which is in lower case: by that name if
// they have it, or else by the longest glob that matches. It is empty if they have none but "*".
func (p *Policy) Listing(name string) (longest glob.Glob) {
	var globs []glob.Glob
	for _, i := range p.toolIndex.Find(name, nil) {
		globs = append(globs, p.Tools[i].Glob)
	}
	for _, i := range p.ruleIndex.Find(name, nil) {
		globs = append(globs, p.Rules[i].Tools...)
	}
	for _, b := range p.Budgets {
		globs = append(globs, b.Tools...)
	}
	for _, g := range globs {
		if string(g) == name {
			return g
		}
		if g != "*" && len(g) > len(longest) && g.Match(name) {
			longest = g
		}
	}
	return longest
}
