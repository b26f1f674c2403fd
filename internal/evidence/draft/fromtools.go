package draft

import (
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
	var out, facts, allow, hold strings.Builder
	declared, files, head := map[string]bool{}, "", starterHead
	for _, tool := range tools {
		name, hints := tool.Get("name").Text, tool.Get("annotations")
		rules, known := &hold, guessFacts(tool, tools)
		traced := askedWith(name)
		if jsonv.Equal(hints.Get("readOnlyHint"), jsonv.NewBool(true)) {
			rules, traced = &allow, readOnly(freeTexts(tool))
		} else if !jsonv.Equal(hints.Get("destructiveHint"), jsonv.NewBool(false)) {
			known = append(known, "reversible: false")
		}
		if traced != nil {
			known, head = append(known, traced...), starterHead+provenanceOff
		}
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
	section(&out, "These say that they only read.", "allow", allow.String())
	section(&out, "These wait for a person. Move to allow the ones that need not.", "hold", hold.String())
	return head + out.String() + starterBlocks + files
}

func guessFacts(tool jsonv.Value, all []jsonv.Value) (facts []string) {
	arguments := tool.Get("inputSchema").Get("properties")
	for _, role := range Roles {
		var names []string
		for _, name := range arguments.Keys() {
			moves := role.Fact == "paths" && (name == "source" || name == "destination") && slices.ContainsFunc(all, takesPath)
			if kind := arguments.Get(name).Get("type").Text; (moves || role.Name.MatchString(name)) && (kind == "string" || kind == "array") {
				names = append(names, strconv.Quote(name))
			}
		}
		if names != nil {
			facts = append(facts, role.Fact+": ["+strings.Join(names, ", ")+"]")
		}
	}
	return facts
}

// freeTexts lists a tool's arguments but for numbers, flags and choices.
func freeTexts(tool jsonv.Value) []string {
	arguments := tool.Get("inputSchema").Get("properties")
	return slices.DeleteFunc(slices.Clone(arguments.Keys()), func(name string) bool {
		a := arguments.Get(name)
		return slices.Contains([]string{"integer", "number", "boolean"}, a.Get("type").Text) || a.Get("enum").Kind == jsonv.Array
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
