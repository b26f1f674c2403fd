package guard

import (
	"slices"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/cond"
	"github.com/bridle/bridle/internal/dest"
)

const maxScore = 100

var privilegedClasses = []string{"shell", "iam", "deploy", "payments"}

func (k *Case) privileged() bool { return overlap(k.tool.Classes, privilegedClasses) }

func (k *Case) risk() intent.Risk {
	risk := intent.Risk{Factors: []intent.Factor{}}
	add := func(name string, points int, present bool) {
		if present {
			risk.Factors = append(risk.Factors, intent.Factor{Name: name, Points: points})
			risk.Score = min(risk.Score+points, maxScore)
		}
	}
	add("irreversible", 25, k.tool.Irreversible)
	add("untrusted", 30, k.origin == intent.UntrustedContent)
	add("external", 15, k.sendsTo([]dest.Pattern{External}, false).Truth != cond.False)
	add("privileged", 20, k.privileged())
	add(detect.Secret, 40, slices.Contains(k.carries, detect.Secret))
	add(detect.PII, 20, slices.Contains(k.carries, detect.PII))
	add(detect.Injection, 45, slices.Contains(k.carries, detect.Injection))
	add(detect.Code, 15, slices.Contains(k.carries, detect.Code))
	return risk
}
