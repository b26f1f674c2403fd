package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/tasks/schema"
	"github.com/bridle/bridle/internal/tasks/spec"
)

var guardrailActions = map[string]Action{"repair": Retry, "escalate": Escalate, "block": Block}

// maxPlaces bounds the findings that a reason names.
const maxPlaces = 10

// guardrail masks the value if that is g's action. The schema is for naming fields alone.
func guardrail(g spec.Guardrail, value *jsonv.Value, fields *schema.Schema) Verdict {
	c := &call.Call{Args: *value}
	var hits []call.Hit
	var places []string
	for _, hit := range c.Scan() {
		if hit.Findings = slices.DeleteFunc(hit.Findings, func(f detect.Finding) bool { return f.Category != g.Category }); len(hit.Findings) == 0 {
			continue
		}
		if hits = append(hits, hit); len(places) == maxPlaces {
			continue
		}
		path := fields.Path(hit.Path())
		for _, f := range hit.Findings {
			if place := strings.TrimSuffix(f.Kind+" in "+path, " in (root)"); len(places) < maxPlaces && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	if hits == nil {
		return Verdict{}
	}
	verb := "found"
	if g.Action == "redact" {
		verb, *value = "masked", c.Replace(hits, func(hit call.Hit) string { return detect.Redact(hit.Text, hit.Findings) }).Args
	}
	return Verdict{guardrailActions[g.Action], fmt.Sprintf("%s %s %s", g.Use, verb, strings.Join(places, ", ")), intent.CodeGuardrail}
}
