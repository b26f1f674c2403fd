package call

import (
	"cmp"
	"slices"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// Texts returns a Hit for every text of c, in order. Each has the findings that it has among hits, which come from c.Scan.
func (c *Call) Texts(hits []Hit) (all []Hit) {
	var places trail
	c.rewrite(func(ordinal int, part string, path []jsonv.Step, text string, isKey bool) string {
		hit := Hit{Part: part, IsKey: isKey, Text: text, ordinal: ordinal, place: places.to(part, path)}
		if len(hits) > 0 && hits[0].ordinal == ordinal {
			hit.Echo, hit.Findings, hits = hits[0].Echo, slices.Clone(hits[0].Findings), hits[1:]
		}
		all = append(all, hit)
		return text
	})
	return all
}

// Found makes hits again of what Texts returned, once more findings have been added.
func Found(texts []Hit) []Hit {
	hits := slices.DeleteFunc(texts, func(hit Hit) bool { return len(hit.Findings) == 0 })
	for _, hit := range hits {
		SortFindings(hit.Findings)
		if hit.IsKey {
			hit.place.shown = detect.Redact(hit.Text, hit.Findings)
		}
	}
	return hits
}

// SortFindings puts findings in order of their start, the longest first.
func SortFindings(found []detect.Finding) {
	slices.SortStableFunc(found, func(a, b detect.Finding) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
}
