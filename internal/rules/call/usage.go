package call

import "encoding/json"

// A Usage tells how many of a model's tokens an agent has used. With none, it asks whether the agent may use any.
type Usage struct {
	// Agent, Session, User and Context are as in an intent.
	Agent   string          `json:"agent,omitzero"`
	Session string          `json:"session,omitzero"`
	User    string          `json:"user,omitzero"`
	Context json.RawMessage `json:"context,omitzero"`
	Tokens  uint32          `json:"tokens,omitzero"`
}

// ModelTool is the tool in the record of an agent that was kept from a model.
const ModelTool = "provider/model"

// An Allowance says whether an agent may reach a model.
type Allowance struct {
	Allowed bool `json:"allowed"`
	// Code and Reasons are as in a decision.
	Code    string   `json:"code,omitzero"`
	Reasons []string `json:"reasons,omitzero"`
	// Counted says that a budget adds up the agent's tokens.
	Counted bool `json:"counted,omitzero"`
}
