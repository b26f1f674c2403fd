package cond

import "github.com/bridle/bridle/internal/base/jsonv"

// A Past tells conditions what happened before in a call's session, and the time.
type Past interface {
	// Recall returns the zero Value if the answer is not known.
	Recall(Question) jsonv.Value
}

// A Question is one thing that a condition needs to know. Its JSON is stored with decisions.
type Question struct {
	About Topic `json:"about"`
	// Name is that of a table, or for Calls a glob on tools.
	Name string `json:"name,omitzero"`
	// Signature changes with the table's declaration, since what another one kept is no answer.
	Signature string `json:"signature,omitzero"`
	// Key is an Entry's.
	Key string `json:"key,omitzero"`
}

// A Topic says what a Question asks for.
type Topic string

// The topics, each with its answer.
const (
	// Now is the time, as a string in RFC 3339.
	Now Topic = "now"
	// Entry is an object of the fields that were kept, or null if there is surely none.
	Entry Topic = "entry"
	// Keys is a list of all the keys in a table.
	Keys Topic = "keys"
	// Calls is the JSON of an Earlier.
	Calls Topic = "calls"
)

// Earlier counts a session's calls to some tools.
type Earlier struct {
	// Released and Asked, which were put to the host's user, leave out those that have been reported to have succeeded or failed.
	Released  int `json:"released,omitzero"`
	Asked     int `json:"asked,omitzero"`
	Succeeded int `json:"succeeded,omitzero"`
	Failed    int `json:"failed,omitzero"`
	// Partial says that there may have been others.
	Partial bool `json:"partial,omitzero"`
}

// Recall asks the Past, if there is one.
func (env *Env) Recall(q Question) jsonv.Value {
	if env.Past == nil {
		return jsonv.Value{}
	}
	return env.Past.Recall(q)
}
