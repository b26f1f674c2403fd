package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
)

const starterHead = `# A guard policy, drafted from a server's own list of its tools. Whether a tool only reads is
# the server's word, so check each line. A tool that is not named here is blocked and hidden.
agent: "*"
edition: 2
defaultAction: block
`

const requestHead = `# A guard policy, drafted from the tools that an agent offers its model. Whether a tool only reads is
# guessed from its name, so check each line. A tool that is not named here waits for a person.
agent: "*"
edition: 2
mode: observe # Nothing is stopped. Remove this line once ` + "`bridle today`" + ` shows no needless hold.
defaultAction: hold
provenance: balanced
`

const starterResults = `
results:
  - {id: mask, carrying: secret, action: redact}
`

const starterBlocks = `
block:
  - {id: secrets, carrying: [secret], reason: A credential must not be passed to a tool.}
`

const starterFiles = `  - id: credential-files
    touches: ["**/.env", "**/.env.local", "**/*.pem", "~/.ssh/**", "~/.aws/**", "~/.netrc"]
    reason: This file holds credentials.
`

// FromTools drafts a policy from an MCP server's definitions of its tools. It allows
// those that say that they only read, and holds the rest.
func FromTools(tools []jsonv.Value) string {
	saysReads := func(tool jsonv.Value) bool {
		return jsonv.Equal(tool.Get("annotations").Get("readOnlyHint"), jsonv.NewBool(true))
	}
	body, traces := fromDefinitions(tools, saysReads, "These say that they only read.")
	if traces {
		return starterHead + provenanceOff + body
	}
	return starterHead + body
}

// FromRequest drafts a policy that observes, from the definitions of the tools in a request to a model.
func FromRequest(tools []jsonv.Value) string {
	body, _ := fromDefinitions(tools, func(tool jsonv.Value) bool { return namedAsReading(tool.Get("name").Text) }, "These seem only to read.")
	return requestHead + body + starterResults
}

// fromDefinitions returns a policy's tools and rules, and whether it declares anything that provenance alone reads.
func fromDefinitions(tools []jsonv.Value, reads func(jsonv.Value) bool, whyAllowed string) (body string, traces bool) {
	var out, facts, allow, hold strings.Builder
	declared, files := map[string]bool{}, ""
	for _, tool := range tools {
		name, hints := tool.Get("name").Text, tool.Get("annotations")
		rules, known := &hold, guessFacts(tool, tools)
		traced := askedWith(name)
		if reads(tool) {
			rules, traced = &allow, readOnly(freeTexts(tool))
		} else if !jsonv.Equal(hints.Get("destructiveHint"), jsonv.NewBool(false)) {
			known = append(known, "reversible: false")
		}
		known, traces = append(known, traced...), traces || traced != nil
		if slices.ContainsFunc(known, func(fact string) bool { return strings.HasPrefix(fact, "paths") }) {
			files = starterFiles
		}
		if len(known) > 0 && !declared[strings.ToLower(name)] {
			declared[strings.ToLower(name)] = true
			fmt.Fprintf(&facts, "  %q: {%s}\n", name, strings.Join(known, ", "))
		}
		fmt.Fprintf(rules, "  - {tool: %q}%s\n", name, descriptionComment(tool))
	}
	section(&out, "What the arguments are, as guessed from their names.", "tools", facts.String())
	section(&out, whyAllowed, "allow", allow.String())
	section(&out, "These wait for a person. Move to allow the ones that need not.", "hold", hold.String())
	return out.String() + starterBlocks + files, traces
}

func guessFacts(tool jsonv.Value, all []jsonv.Value) (facts []string) {
	arguments := tool.Get("inputSchema").Get("properties")
	for _, role := range Roles {
		var names []string
		for _, name := range arguments.Keys() {
			moves := role.Fact == "paths" && (name == "source" || name == "destination") && slices.ContainsFunc(all, takesPath)
			if (moves || role.Name.MatchString(name)) && slices.Contains([]string{"string", "array"}, typeOf(arguments.Get(name))) {
				names = append(names, strconv.Quote(name))
			}
		}
		if names != nil {
			facts = append(facts, role.Fact+": ["+strings.Join(names, ", ")+"]")
		}
	}
	return facts
}

// typeOf returns an argument's type. Gemini spells it in capitals, and a strict schema lists it with null if it is optional.
func typeOf(argument jsonv.Value) string {
	kind := argument.Get("type")
	for _, choice := range slices.Concat(kind.Items(), argument.Get("anyOf").Items()) {
		if choice := cmp.Or(choice.Get("type"), choice); choice.Text != "null" {
			kind = choice
		}
	}
	return strings.ToLower(kind.Text)
}

// freeTexts lists a tool's arguments but for numbers, flags and choices.
func freeTexts(tool jsonv.Value) []string {
	arguments := tool.Get("inputSchema").Get("properties")
	return slices.DeleteFunc(slices.Clone(arguments.Keys()), func(name string) bool {
		a := arguments.Get(name)
		return slices.Contains([]string{"integer", "number", "boolean"}, typeOf(a)) || a.Get("enum").Kind == jsonv.Array
	})
}

// takesPath is the sign of a server for files, whose sources and destinations are paths too.
func takesPath(tool jsonv.Value) bool {
	return tool.Get("inputSchema").Get("properties").Get("path").Kind != jsonv.Missing
}

// descriptionComment is the start of a description, as a comment that it cannot break out of.
func descriptionComment(tool jsonv.Value) string {
	words := strings.Join(strings.Fields(call.Label(tool.Get("description").Text)), " ")
	if sentence, _, _ := strings.Cut(words, ". "); sentence != "" {
		return "  # " + textio.Visible(textio.Clip(sentence, 80))
	}
	return ""
}
