package run

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// thoughts names the blocks in which models think aloud. workings adds those that a prompt may ask for: they are part
// of an answer in text, and hold drafts where the answer is JSON.
var (
	thoughts = strings.Fields("think thinking thought thoughts reasoning inner_monologue inner_thoughts thinking_process thought_process")
	workings = append(strings.Fields("reason analysis reflection scratchpad scratch draft plan planning"), thoughts...)
)

// tagForms matches how models mark a block: <think>, <seed:think>, [THINK], ◁think▷ and <|begin_of_thought|>. Its groups
// are the sign of an end, and the name.
var tagForms = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:<(/?)(?:\w+:)?([\w-]+)(?:\s[^<>/]*)?>|\[(/?)(think|thinking|thought|reasoning)\](?:$|[^(])|` +
		`◁(/?)(\w+)▷|<\|(?:(end_of_|end_|/)|begin_of_|start_)?(\w+)\|>)`)
})

// channels open and close thoughts in the models that speak in channels.
var channels = [][2]string{
	{"<|channel|>analysis", "<|channel|>final<|message|>"}, {"<|channel>thought", "<channel|>"},
}

// A tag opens or closes a block.
type tag struct {
	name   string
	closes bool
	// length is 0 where there is no tag.
	length int
}

// maxTag bounds a tag with its attributes, in bytes.
const maxTag = 128

// tagAt returns the tag that text begins with, if that has one of some names.
func tagAt(text string, names []string) tag {
	if text[0] != '<' && text[0] != '[' && !strings.HasPrefix(text, "◁") {
		return tag{}
	}
	for _, marks := range channels {
		for i, mark := range marks {
			if strings.HasPrefix(text, mark) {
				return tag{marks[0], i == 1, len(mark)}
			}
		}
	}
	text = text[:min(len(text), maxTag)]
	if !strings.ContainsAny(text, ">]▷") {
		return tag{}
	}
	groups := tagForms().FindStringSubmatch(text)
	for i := 1; i < len(groups); i += 2 {
		if name := strings.ReplaceAll(strings.ToLower(groups[i+1]), "-", "_"); slices.Contains(names, name) {
			length := len(groups[0])
			if text[0] == '[' {
				length = strings.IndexByte(text, ']') + 1
			}
			return tag{name, groups[i] != "", length}
		}
	}
	return tag{}
}

// pastBlock returns the length of a block that a tag opens. One that is not closed runs to the end.
func pastBlock(text string, open tag, names []string) int {
	for i := open.length; i < len(text); i++ {
		if t := tagAt(text[i:], names); t.closes && t.name == open.name {
			return i + t.length
		}
	}
	return len(text)
}

// withoutThinking drops each block that has one of some names. One that is not opened runs from the
// start, since some servers leave the opening tag in the prompt.
func withoutThinking(text string, names []string) string {
	var out strings.Builder
	for text != "" {
		skip := 1
		switch t := tagAt(text, names); {
		case t.closes:
			out.Reset()
			skip = t.length
		case t.length > 0:
			skip = pastBlock(text, t, names)
		default:
			out.WriteByte(text[0])
		}
		text = text[skip:]
	}
	return strings.TrimSpace(out.String())
}
