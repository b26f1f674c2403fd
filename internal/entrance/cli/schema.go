package cli

import "github.com/bridle/bridle/internal/entrance/editor"

type policySchemaCmd struct {
	Kind string `arg:"" enum:"${schemaKinds}" help:"One of ${enum}."`
}

func (c *policySchemaCmd) Run(a *app) error {
	text, err := editor.Schema(c.Kind)
	a.text(string(text))
	return err
}
