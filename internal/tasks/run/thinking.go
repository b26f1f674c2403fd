package run

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// thoughts names the blocks in which models think aloud. workings adds those that a prompt may ask for: they are part
// of an answer in text, and hold drafts where the answer is JSON. Names are in lower case, with no - or _.
var (
	thoughts = strings.Fields(`think thinking thought thoughts reasoning antthinking chainofthought innermonologue innerthought innerthoughts
		internalmonologue internalreasoning internalthought internalthoughts reasoningcontent thinkingprocess thoughtprocess`)
	workings = strings.Fields("reason rationale analysis reflection deliberation brainstorm cot draft plan planning")
)

func isThought(name string) bool { return slices.Contains(thoughts, name) }

func isWorking(name string) bool {
	has := func(part string) bool { return strings.Contains(name, part) }
	return slices.Contains(workings, name) || slices.ContainsFunc([]string{"think", "thought", "reasoning", "monologue", "scratch"}, has)
}

// tagForms matches how models mark a block: <think>, <seed:think>, [THINK], ◁think▷ and <|begin_of_thought|>. Its groups
// are the sign of an end, and the name.
var tagForms = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:<\s*(/?)\s*(?:\w+:)?([\w-]+)(?:\s(?:"[^"]*"|'[^']*'|/[^<>]|[^<>/])*)?>|\[(/?)([\w-]+)\]|` +
		`◁(/?)(\w+)▷|<[|｜](?:(end[_▁](?:of[_▁])?|/)|(?:begin|start)[_▁](?:of[_▁])?)?(\w+)[|｜]>)`)
})

// tagEnds has how a tag ends, by its first byte.
var tagEnds = map[byte]string{'<': ">", '[': "]", "◁"[0]: "▷"}

// channels open and close thoughts in the models that speak in channels.
var channels = [][2]string{
	{"<|channel|>analysis", "<|channel|>final<|message|>"}, {"<|channel>thought", "<channel|>"},
}

// wrappers hold thoughts too, but end with a mark that ends other things as well.
var wrappers = [][2]string{
	{"```think\n", "\n```\n"}, {"```thinking\n", "\n```\n"}, {"```thought\n", "\n```\n"}, {"```reasoning\n", "\n```\n"},
	{`<details type="reasoning"`, "</details>"},
}

// A tag opens or closes a block.
type tag struct {
	name   string
	closes bool
	// length is 0 where there is no tag. A wrapper's is that of its whole block, and it has no name.
	length int
}

// maxTag bounds a tag with its attributes, in bytes.
const maxTag = 512

// A reading finds the blocks of an answer whose names it counts.
type reading struct {
	text   string
	counts func(name string) bool
	// lastEnd has the place of the last closing tag of each name.
	lastEnd map[string]int
}

func newReading(text string, counts func(string) bool) *reading {
	r := &reading{text: text, counts: counts, lastEnd: map[string]int{}}
	for at := range text {
		if t := r.markAt(at); t.closes {
			r.lastEnd[t.name] = at
		}
	}
	return r
}

// markAt returns what has the form of a tag at a place. One that stands between backticks is quoted, and is none.
func (r *reading) markAt(at int) tag {
	text := r.text[at:]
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
	window := text[:min(len(text), maxTag)]
	// Brackets are common, so the pattern is tried just where a name could follow and the tag could end.
	if len(text) < 3 || strings.IndexByte(`[{"<`, text[1]) >= 0 || !strings.Contains(window, tagEnds[text[0]]) {
		return tag{}
	}
	groups := tagForms().FindStringSubmatch(window)
	for i := 1; i < len(groups); i += 2 {
		name := strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(groups[i+1]), "-", ""), "_", "")
		if !r.counts(name) {
			continue
		}
		before, after := r.text[:at], text[len(groups[0]):]
		quoted := strings.HasSuffix(before, "`") && !strings.HasSuffix(before, "``") && strings.HasPrefix(after, "`")
		if !quoted && (text[0] != '[' || groups[i] != "" || !strings.HasPrefix(after, "(")) { // or it is a link
			return tag{name, groups[i] != "", len(groups[0])}
		}
	}
	return tag{}
}

// tagAt is markAt with wrappers, and without a label such as [Draft] that nothing closes.
func (r *reading) tagAt(at int) tag {
	text := r.text[at:]
	for _, marks := range wrappers {
		if text[0] != marks[0][0] || !strings.HasPrefix(text, marks[0]) {
			continue
		}
		if end := strings.Index(text, marks[1]); end >= 0 {
			return tag{length: end + len(marks[1])}
		}
		return tag{length: len(text)}
	}
	t := r.markAt(at)
	if text[0] == '[' && slices.Contains(workings, t.name) && r.lastEnd[t.name] <= at && !t.closes {
		return tag{}
	}
	return t
}

// pastBlock returns the length of the block that a tag opens, with those nested in it. One that is not closed runs to the end.
func (r *reading) pastBlock(at int, open tag) int {
	if open.name == "" {
		return open.length
	}
	depth, start := 1, at+open.length
	for i := start; i < len(r.text); i++ {
		switch t := r.markAt(i); {
		case t.name != open.name:
		case t.closes && depth == 1:
			return i + t.length - at
		case t.closes:
			depth--
		case strings.HasPrefix(t.name, "<|"), r.isWord(i, t): // A channel is entered again, or the model speaks of the tag.
		case depth == 1 && i-start < maxTag && strings.TrimSpace(r.text[start:i]) == "": // The model repeats the tag that its template gave.
		default:
			depth++
		}
	}
	return len(r.text) - at
}

// rest returns the text without its blocks. One that is not opened runs from the start, since some servers
// leave the opening tag in the prompt. With keepWords, an opening tag that nothing closes stays if it is a word.
func (r *reading) rest(keepWords bool) string {
	var out strings.Builder
	for at := 0; at < len(r.text); {
		skip := 1
		switch t := r.tagAt(at); {
		case t.closes:
			out.Reset()
			skip = t.length
		case t.length > 0 && (r.lastEnd[t.name] > at || !keepWords || !r.isWord(at, t)):
			skip = r.pastBlock(at, t)
		default:
			out.WriteByte(r.text[at])
		}
		at += skip
	}
	return strings.TrimSpace(out.String())
}

// isWord reports whether a tag stands amid the words of a sentence, as one of them.
func (r *reading) isWord(at int, t tag) bool {
	before, spaced := strings.CutSuffix(r.text[:at], " ")
	after := r.text[at+t.length:]
	return t.name != "" && spaced && endsIn(before, wordChars) && after != "" && strings.IndexByte(" .,", after[0]) >= 0
}

// textOf returns an answer in text, without its thoughts.
func textOf(answer string) string { return newReading(answer, isThought).rest(true) }
