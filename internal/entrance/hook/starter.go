package hook

import _ "embed"

// Starter is a commented policy for a coding agent, in the tool names of every host.
//
//go:embed starter.yaml
var Starter string
