// Package detect finds secrets, personal data, source code and prompt injections in text.
//
// [Inspect] and [InspectField] report what they see as spans, and [Redact] masks those
// spans. Inspection takes time linear in the text, whatever the text is, and every
// function is safe for concurrent use. docs/detectors.md lists the kinds, and what the
// detectors miss.
package detect

import (
	"slices"

	"github.com/bridle/bridle/intent"
)

// A Finding is a span of the inspected text, in UTF-8 bytes on character boundaries.
// This package leaves Field empty.
type Finding = intent.Finding

// The categories of findings.
const (
	// Secret is a key, a token or a password.
	Secret = "secret"
	// PII is personal data.
	PII = "pii"
	// Code is a stretch of program source.
	Code = "code"
	// Injection is text that tries to instruct the model that reads it.
	Injection = "injection"
)

// Policies name these kinds, so a name never changes, and no two categories share one.
var kinds = map[string][]string{
	Secret: {
		"anthropic_key", "auth_header", "aws_key", "aws_secret", "bedrock_key", "bridle_key", "credential",
		"github_token", "gitlab_token", "google_key", "huggingface_token", "jwt", "npm_token",
		"openai_key", "private_key", "slack_token", "slack_webhook", "stripe_key", "url_password", "webhook_secret",
	},
	PII:  {"card", "email", "iban", "ip", "phone", "ssn"},
	Code: {"source_code"},
	Injection: {
		"beacon", "escalation", "evasion", "exfiltration", "fake_message", "hijack",
		"override", "prompt_probe", "role_change",
	},
}

// Kinds returns the kinds of a category in alphabetical order, or nil if there is no such category.
func Kinds(category string) []string { return slices.Clone(kinds[category]) }

// Inspect returns the findings in text, sorted by Start. Findings may overlap.
func Inspect(text string) []Finding { return InspectField("", text) }

// InspectField is like [Inspect] for the value of a field. The name is context: a word
// in a field called "password" is a secret, and ten digits in "order_id" are not a phone
// number. The name itself is not inspected. Pass a number as its literal text.
func InspectField(name, text string) []Finding {
	found := scan(name, text, 0)
	slices.SortFunc(found, byPlace)
	return found
}
