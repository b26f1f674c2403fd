package modelapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// gemini is Google's generateContent. A request may spell each of its keys in camelCase or in snake_case.
type gemini struct{}

func (gemini) names() names {
	return names{
		history: "contents", usage: "usageMetadata", id: "responseId", total: "totalTokenCount",
		parts: []string{"promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount", "toolUsePromptTokenCount"},
	}
}

func (gemini) Error(status int, _, message string) jsonv.Value {
	name := map[int]string{
		http.StatusBadRequest: "INVALID_ARGUMENT", http.StatusRequestEntityTooLarge: "INVALID_ARGUMENT", http.StatusNotFound: "NOT_FOUND",
		http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusForbidden: "PERMISSION_DENIED", http.StatusTooManyRequests: "RESOURCE_EXHAUSTED",
	}[status]
	body := jsonv.Value{}.With("code", number(status)).With("message", str(message)).With("status", str(cmp.Or(name, "UNAVAILABLE")))
	return jsonv.Value{}.With("error", body)
}

func snakeCase(name string) string {
	var snake strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}

// spelled returns the key that an object has for a name in camelCase.
func spelled(v jsonv.Value, name string) string {
	if given(v.Get(name)) {
		return name
	}
	return snakeCase(name)
}

func either(v jsonv.Value, name string) jsonv.Value { return v.Get(spelled(v, name)) }

func (gemini) read(r *Request) error {
	if key := spelled(r.body, "generateContentRequest"); r.Job == Count && given(r.body.Get(key)) {
		r.within, r.messages = path{key}, slices.Clone(elements(r.body.Get(key).Get("contents")))
	}
	if either(either(either(r.body, "toolConfig"), "functionCallingConfig"), "streamFunctionCallArguments").Text == "true" {
		return errors.New("a call is judged whole; leave out streamFunctionCallArguments")
	}
	if given(either(r.body, "cachedContent")) {
		r.add(0, Item{Kind: Summary})
	}
	for _, tool := range elements(r.body.Get("tools")) {
		for _, d := range elements(either(tool, "functionDeclarations")) {
			r.addTool(d.Get("name"), d.Get("description"), cmp.Or(either(d, "parametersJsonSchema"), d.Get("parameters")))
		}
	}
	for i, m := range r.messages {
		for k, part := range elements(m.Get("parts")) {
			it, key := geminiUserPart(m.Get("role").Text, part), spelled(part, "functionResponse")
			it.unit = path{"parts", strconv.Itoa(k)}
			if given(part.Get(key)) {
				it = geminiResult(part.Get(key))
				it.unit = path{"parts", strconv.Itoa(k), key}
			} else if strings.EqualFold(m.Get("role").Text, "model") {
				it, _ = geminiPart(part)
			}
			r.add(i, it)
		}
	}
	return nil
}

func textPart(text string) jsonv.Value { return jsonv.Value{}.With("text", str(text)) }

func geminiUserPart(role string, part jsonv.Value) Item {
	it := Item{Kind: Attached, content: part, hide: func(_ jsonv.Value, note string) jsonv.Value { return textPart(note) }}
	if part.Get("text").Kind == jsonv.String {
		it.Kind, it.content, it.inner = roleKind(cmp.Or(strings.ToLower(role), "user")), part.Get("text"), path{"text"}
	}
	return it
}

// geminiResult looks inside the object that clients wrap a result in, since the format takes no other value.
func geminiResult(unit jsonv.Value) Item {
	it := Item{Kind: Result, ID: unit.Get("id").Text, Tool: unit.Get("name").Text, content: unit.Get("response"), inner: path{"response"}}
	it.Outcome = intent.Succeeded
	if given(it.content.Get("error")) {
		it.Outcome = intent.Failed
	}
	wrapper := it.content
	if wrapper.Get("name").Text == it.Tool {
		wrapper = without(wrapper, "name")
	}
	if keys := wrapper.Keys(); len(keys) == 1 && oneOf(keys[0], "output", "result", "content", "error") {
		it.content, it.inner = wrapper.Items()[0], path{"response", keys[0]}
	}
	it.isJSON = it.content.Kind != jsonv.String && given(it.content)
	it.hide = func(unit jsonv.Value, note string) jsonv.Value {
		return without(unit, "parts").With("response", jsonv.Value{}.With("output", str(note)))
	}
	return it
}

func (gemini) offers(body jsonv.Value, keep func(Offer) bool) jsonv.Value {
	return edit(body, "tools", func(tool jsonv.Value) jsonv.Value {
		kept := tool
		for _, key := range tool.Keys() {
			kind := strings.TrimSuffix(snakeCase(key), "_servers")
			if oneOf(kind, "function_declarations", "computer_use") {
				continue
			}
			if slices.ContainsFunc(elements(tool.Get(key)), func(terms jsonv.Value) bool { return !keep(offerOf(kind, terms)) }) {
				kept = without(kept, key)
			}
		}
		if kept != tool && len(kept.Keys()) == 0 {
			return jsonv.Value{}
		}
		return kept
	})
}

// geminiPart reads one in the model's turn. One that is not known is taken for a hosted tool's.
func geminiPart(part jsonv.Value) (_ Item, known bool) {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return given(either(part, name)) })
	}
	switch call := either(part, "functionCall"); {
	case given(call):
		it := called(call.Get("id"), call.Get("name"), jsonv.Value{})
		if given(call.Get("args")) {
			it.Args = string(call.Get("args").Literal())
		}
		inPieces := given(call.Get("partialArgs")) || call.Get("willContinue").Text == "true"
		return it, !inPieces && !given(part.Get("function_call"))
	case has("codeExecutionResult"):
		return hosted("code_execution", part), true
	case has("toolResponse"):
		return hosted("tool", part), true
	case has("text") && part.Get("thought").Text != "true":
		return spoke(part.Get("text").Text), true
	case has("text", "inlineData", "fileData", "executableCode", "toolCall", "audioTranscription"):
		return spoke(""), true
	case len(without(part, "thought", "thoughtSignature", "partMetadata").Keys()) == 0:
		return spoke(""), true
	}
	return hosted("unknown", part), false
}

func unknownGeminiPart(part jsonv.Value) error { return unknownPart(strings.Join(part.Keys(), ", ")) }

func (f gemini) choices(body jsonv.Value) (choices []*Choice, _ error) {
	for _, whole := range elements(body.Get("candidates")) {
		c := &Choice{whole: whole}
		for _, part := range elements(whole.Get("content").Get("parts")) {
			it, known := geminiPart(part)
			if !known {
				return nil, unknownGeminiPart(part)
			}
			c.add(f, part, it)
		}
		for _, read := range [][2]string{{"google_search", "groundingMetadata"}, {"url_context", "urlContextMetadata"}} {
			if len(whole.Get(read[1]).Keys()) > 0 {
				c.Items = append(c.Items, hosted(read[0], whole.Get(read[1])))
			}
		}
		if !oneOf(whole.Get("finishReason").Text, "", "STOP") {
			c.cutLast()
		}
		choices = append(choices, c)
	}
	return choices, nil
}

func (gemini) withArgs(call, args jsonv.Value) jsonv.Value {
	return path{"functionCall", "args"}.set(call, args)
}

// notePart starts a paragraph, since clients join the texts of all parts.
func notePart(note string) jsonv.Value { return textPart("\n\n" + note) }

func (gemini) deliver(a *Answer) jsonv.Value {
	var candidates []jsonv.Value
	for _, c := range a.Choices {
		whole := c.whole
		if c.Calls != nil {
			whole = path{"content", "parts"}.set(whole, list(c.delivered(notePart)...))
		}
		candidates = append(candidates, whole)
	}
	if candidates == nil {
		return a.body
	}
	return a.body.With("candidates", list(candidates...))
}

func modelContent(parts ...jsonv.Value) jsonv.Value {
	return literal(`{"role":"model"}`).With("parts", list(parts...))
}

func (gemini) turn(c *Choice) []jsonv.Value {
	// The API refuses a part that is an empty text, though it sends them.
	return []jsonv.Value{modelContent(slices.DeleteFunc(c.all(), func(part jsonv.Value) bool { return jsonv.Equal(part, textPart("")) })...)}
}

func (gemini) say(text string) jsonv.Value { return modelContent(textPart(text)) }

func (gemini) refuse(calls []*Call, following []jsonv.Value) []jsonv.Value {
	return refuseWithin("parts", calls, following, func(call *Call) jsonv.Value {
		response := jsonv.Value{}.With("id", call.value.Get("functionCall").Get("id")).With("name", str(call.Tool))
		return jsonv.Value{}.With("functionResponse", response.With("response", jsonv.Value{}.With("error", str(call.Refusal))))
	})
}
