package modelapi

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// A Kind says what an item is.
type Kind uint8

// The kinds. Those from Spoke on are parts of the model's turn.
const (
	// Instructed is a text of the system or the developer, and Said one in the user's turn.
	Instructed Kind = iota + 1
	Said
	// Attached is whatever else is in the user's turn, such as a file or an image.
	Attached
	Result

	// Spoke is the model's text. It is empty for its thoughts and its images.
	Spoke
	Called
	// Hosted is a call of a tool that the provider runs, or its result.
	Hosted
	// Summary stands for earlier turns.
	Summary
	// Reference names an item that the provider has kept.
	Reference
)

// An Item is one thing in a conversation.
type Item struct {
	Kind Kind
	// Message is the place in the history of the message that holds it.
	Message int
	// ID is that of a call, of the call that a result answers, or of what a reference names. It may be empty.
	ID string
	// Tool may be empty in a result.
	Tool string
	// Args is a call's, as the JSON text that the model wrote. That of a tool which takes free text is {"input": TEXT}.
	Args string
	// Outcome is a result's, if the format tells it.
	Outcome intent.Outcome
	// Alias is the id by which a later request may refer to a part of an answer.
	Alias string
	// Indirect says that a call's result may be that of any other tool.
	Indirect bool

	content jsonv.Value
	// isJSON says that content is a tool's own value, and not a text or a list of parts.
	isJSON bool
	// unit leads from the message to what withholding replaces, and inner from there to content.
	unit, inner path
	// hide returns the unit with a note in place of all that it tells. It is nil if that cannot be done.
	hide func(unit jsonv.Value, note string) jsonv.Value
}

// Texts returns what a model can read as text in an item. A result that is a JSON value has one text, which is that JSON.
func (it Item) Texts() (texts []string) {
	if it.isJSON {
		return []string{string(it.content.Literal())}
	}
	eachText(it.content, func(text string) string {
		texts = append(texts, text)
		return text
	})
	return texts
}

// opaque lists the members of parts that are for programs.
var opaque = []string{
	"type", "id", "tool_use_id", "call_id", "status", "cache_control", "media_type", "mimeType", "mime_type", "detail", "format",
	"file_id", "file_data", "encrypted_content", "encrypted_index", "signature", "thoughtSignature", "fingerprint",
}

// eachText returns content with what change makes of each of its texts. It passes over encoded files.
func eachText(content jsonv.Value, change func(string) string) jsonv.Value {
	switch content.Kind {
	case jsonv.String:
		return str(change(content.Text))
	case jsonv.Array:
		each := func(part jsonv.Value) jsonv.Value { return eachText(part, change) }
		return edit(jsonv.Value{}.With("parts", content), "parts", each).Get("parts")
	}
	changed := content
	for i, key := range content.Keys() {
		member := content.Items()[i]
		isFile := key == "data" && typeOf(content) != "text" || key == "result" && typeOf(content) == "image_generation_call" ||
			strings.HasSuffix(key, "url") && strings.HasPrefix(member.Text, "data:")
		if isFile || oneOf(key, opaque...) {
			continue
		}
		if now := eachText(member, change); now != member {
			changed = changed.With(key, now)
		}
	}
	return changed
}

func spoke(text string) Item { return Item{Kind: Spoke, content: str(text)} }

// hosted leaves out what a versioned name has after the tool's own.
func hosted(tool string, content jsonv.Value) Item {
	return Item{Kind: Hosted, Tool: unversioned(tool), content: content}
}

// unversioned returns web_search for web_search_20250305, web_search_preview, web_search_call and the like.
func unversioned(kind string) string {
	for _, suffix := range []string{"_20", "_preview", "_tool_result", "_tool_use", "_toolset", "_call", "_output"} {
		if at := strings.Index(kind, suffix); at > 0 {
			kind = kind[:at]
		}
	}
	return kind
}

// called is a call whose arguments are a JSON value, or the text of one. With none it has an empty object.
func called(id, tool, args jsonv.Value) Item {
	text := args.Text
	if args.Kind != jsonv.String {
		text = string(args.Literal())
	}
	if strings.TrimSpace(text) == "" || args.Kind == jsonv.Null {
		text = "{}"
	}
	return Item{Kind: Called, ID: id.Text, Tool: tool.Text, Args: text}
}

// freeText is the arguments of a tool that takes one text.
func freeText(input jsonv.Value) jsonv.Value {
	return jsonv.Value{}.With("input", cmp.Or(input, str("")))
}

// result is one whose content is at a key of its unit. That is a text or parts, though some servers take any object.
func result(id, unit jsonv.Value, key string) Item {
	hide := func(unit jsonv.Value, note string) jsonv.Value { return unit.With(key, str(note)) }
	content := unit.Get(key)
	isJSON := content.Kind == jsonv.Object && typeOf(content) == ""
	return Item{Kind: Result, ID: id.Text, content: content, isJSON: isJSON, inner: path{key}, hide: hide}
}

// roleKind is the kind of a text in a message that is not the model's.
func roleKind(role string) Kind {
	switch role {
	case "user":
		return Said
	case "system", "developer":
		return Instructed
	}
	return Attached
}

// userPart is the item of a part of a message's content, where the format calls a text part textType.
func userPart(role string, index int, part jsonv.Value, textType string) Item {
	it := Item{Kind: roleKind(role), content: part, unit: path{"content", strconv.Itoa(index)}}
	it.hide = func(_ jsonv.Value, note string) jsonv.Value { return typed(textType).With("text", str(note)) }
	switch {
	case part.Kind == jsonv.String:
		it.unit, it.hide = it.unit[:1], func(_ jsonv.Value, note string) jsonv.Value { return str(note) }
	case oneOf(typeOf(part), textType, "text") && part.Get("text").Kind == jsonv.String:
		it.content, it.inner = part.Get("text"), path{"text"}
	default:
		it.Kind = Attached
	}
	return it
}

// textOf joins the text parts of the model's content.
func textOf(content jsonv.Value) string {
	var all strings.Builder
	for _, part := range elements(content) {
		if oneOf(typeOf(part), "", "text", "output_text", "input_text") {
			all.WriteString(cmp.Or(part.Get("text"), part).Text)
		}
	}
	return all.String()
}
