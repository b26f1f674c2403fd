package guard

import (
	"slices"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
)

// MaxScore caps the sum of a call's risk factors.
const MaxScore = 100

// DefaultHoldAbove is the score at which a call is held, unless the policy names another.
const DefaultHoldAbove = 70

// The points of the risk factors.
const (
	PointsIrreversible = 25
	PointsUntrusted    = 30
	PointsExternal     = 15
	PointsPrivileged   = 20
)

// Hazards are the factors for what a call carries, each named after a category.
var Hazards = [...]intent.Factor{
	{Name: detect.Secret, Points: 40}, {Name: detect.PII, Points: 20}, {Name: detect.Injection, Points: 45}, {Name: detect.Code, Points: 15},
}

var privilegedClasses = []string{"shell", "iam", "deploy", "payments"}

// Privileged reports whether one of the tool's classes is.
func (t *Tool) Privileged() bool { return overlap(t.Classes, privilegedClasses) }

func (k *Case) risk() intent.Risk {
	risk := intent.Risk{Factors: []intent.Factor{}}
	add := func(name string, points int, present bool) {
		if present {
			risk.Factors = append(risk.Factors, intent.Factor{Name: name, Points: points})
			risk.Score = min(risk.Score+points, MaxScore)
		}
	}
	add("irreversible", PointsIrreversible, k.tool.Irreversible)
	add("untrusted", PointsUntrusted, k.origin == intent.UntrustedContent)
	add("external", PointsExternal, k.sendsTo([]dest.Pattern{External}, false).Truth != cond.False)
	add("privileged", PointsPrivileged, k.tool.Privileged())
	for _, h := range &Hazards {
		add(h.Name, h.Points, slices.Contains(k.carries, h.Name))
	}
	return risk
}
