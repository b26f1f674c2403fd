package modelapi

import (
	"regexp"
	"strings"
	"sync"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// Codex gives its newer models one tool, whose JavaScript calls the others. A script that does nothing but make one call
// and show its result is read as that call. Any other stays a call of scriptTool, since only running it would tell what it does.
const (
	scriptTool = "exec"
	// waitTool returns the rest of what a script shows, once that has yielded.
	waitTool = "wait"
	// scriptToolOpening begins its description, which tells it from another client's tool of that name.
	scriptToolOpening = "Run JavaScript code to orchestrate/compose tool calls"
)

func (r *Request) runsScripts() (runs bool) {
	for _, tool := range r.Tools {
		if tool.Get("name").Text != scriptTool {
			continue
		}
		if r.Format != Responses || !strings.HasPrefix(tool.Get("description").Text, scriptToolOpening) {
			return false
		}
		runs = true
	}
	return runs
}

// jsonString means the same in JavaScript, if it is valid JSON.
const jsonString = `"(?:[^"\\]|\\.)*"`

// scriptPatterns are compiled on first use, which a hook never makes.
var scriptPatterns = sync.OnceValue(func() (p struct{ script, token *regexp.Regexp }) {
	// In these, ~ is optional white space. The names are few, so that none hides a global.
	const (
		pragma = `(?:// @exec: \{[\w":, ]*\}\n)?`
		patch  = `(?:const patch~=~(?P<patch>` + jsonString + `)~;~)?`
		call   = `await tools\.(?P<tool>[A-Za-z]\w*)\((?P<args>(?:` + jsonString + `|[\w\s{}\[\]:,.+-])*)\)`
		inline = `text\(~` + call + `~\)`
		name   = `(?:r|res|result|out)`
		kept   = `const ` + name + `~=~` + call + `~;~text\((?:` + name + `(?:\.output)?|JSON\.stringify\(` + name + `\))\)`
	)
	p.script = regexp.MustCompile(strings.ReplaceAll(`^~`+pragma+`~`+patch+`(?:`+inline+`|`+kept+`)~;?~$`, "~", `\s*`))
	p.token = regexp.MustCompile(jsonString + `|[A-Za-z_]\w*\s*:`)
	return p
})

// unwrapped returns the call that a script amounts to, if the item is such a script.
func unwrapped(it Item) (_ Item, ok bool) {
	it.Indirect = it.Kind == Called && oneOf(it.Tool, scriptTool, waitTool)
	if it.Kind != Called || it.Tool != scriptTool {
		return it, false
	}
	patterns, wrapper := scriptPatterns(), jsonv.Own([]byte(it.Args))
	match := patterns.script.FindStringSubmatch(wrapper.Get("input").Text)
	if match == nil || len(wrapper.Keys()) != 1 {
		return it, false
	}
	found := map[string]string{}
	for i, name := range patterns.script.SubexpNames() {
		found[name] += match[i]
	}
	text := strings.TrimSpace(found["args"])
	if text == "patch" {
		text = found["patch"]
	}
	// With its keys in quotes, what is no more than a literal is JSON.
	args, err := parse([]byte(patterns.token.ReplaceAllStringFunc(text, func(token string) string {
		if key, isKey := strings.CutSuffix(token, ":"); isKey {
			return `"` + strings.TrimSpace(key) + `":`
		}
		return token
	})))
	if args.Kind == jsonv.String {
		args = freeText(args)
	}
	// In JavaScript that key gives an object members that rules would not see.
	if err != nil || args.Kind != jsonv.Object || strings.Contains(string(args.Canonical()), `"__proto__":`) {
		return it, false
	}
	it.Tool, it.Args, it.Indirect = found["tool"], string(args.Literal()), false
	if namespace, name, ok := strings.Cut(it.Tool, "__"); ok && namespace != "mcp" {
		it.Tool = qualified(namespace, name)
	}
	return it, true
}
