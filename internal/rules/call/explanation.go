package call

import "github.com/bridle/bridle/intent"

// An Explanation tells people why a call was decided as it was. It holds the call's values, so keep it from the model.
type Explanation struct {
	Record int64         `json:"record"`
	Action intent.Action `json:"action"`
	// Lines are sentences, with no secret and no invisible character. The first sums the decision up.
	Lines []string `json:"explanation"`
	// Lacks is LacksCall or LacksPolicy if there would have been more to say with it.
	Lacks string `json:"lacks,omitzero"`
}

// What an Explanation may lack.
const (
	LacksCall   = "call"
	LacksPolicy = "policy"
)
