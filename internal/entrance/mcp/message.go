package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
)

const (
	methodCall     = "tools/call"
	methodList     = "tools/list"
	methodRead     = "resources/read"
	methodPrompt   = "prompts/get"
	methodUpdate   = "tasks/update"
	methodElicit   = "elicitation/create"
	methodSample   = "sampling/createMessage"
	methodCancel   = "notifications/cancelled" //nolint:misspell // The protocol spells it so.
	methodProgress = "notifications/progress"

	versionKey = "io.modelcontextprotocol/protocolVersion"
)

// The codes of JSON-RPC errors.
const (
	codeParse    = -32700
	codeRequest  = -32600
	codeParams   = -32602
	codeInternal = -32603
	codeHeader   = -32020
	// codeRefused is our own, so it lies outside the range that JSON-RPC keeps.
	codeRefused = -31403
)

// A message is one JSON-RPC message, with the bytes to relay.
type message struct {
	jsonv.Value
	text []byte
}

func (m message) id() jsonv.Value     { return m.Get("id") }
func (m message) method() string      { return m.Get("method").Text }
func (m message) params() jsonv.Value { return m.Get("params") }

// modern reports whether a request is of a revision that has no handshake.
func (m message) modern() bool { return m.params().Get("_meta").Get(versionKey).Kind != jsonv.Missing }

func encoded(v jsonv.Value) message { return message{v, v.Literal()} }

// A fault is why a message is not relayed.
type fault struct {
	code int
	why  string
}

func (f *fault) Error() string { return f.why }

// readClient refuses whatever a server could read as another message than the one judged.
func readClient(text []byte, depth int) (message, *fault) {
	v, err := call.ParseJSON(text, depth+1) // Arguments lie one level deeper than in an intent.
	if err != nil {
		return message{}, &fault{codeParse, err.Error()}
	}
	m := oneLine(v, text)
	if err := checkEnvelope(v); err != nil {
		return m, &fault{codeRequest, err.Error()}
	}
	at := slices.IndexFunc(judgedMethods, func(method string) bool {
		return jsonv.SameFold(strings.TrimFunc(m.method(), isPadding), method)
	})
	if at < 0 {
		return m, nil
	} else if m.method() != judgedMethods[at] {
		return m, &fault{codeRequest, "method must be spelled " + judgedMethods[at]}
	}
	if kind := m.id().Kind; kind != jsonv.String && kind != jsonv.Number {
		return m, &fault{codeRequest, "a call needs an id, a string or a number, so that it can be answered"}
	}
	subject := subjects[m.method()]
	if err := checkKeys(m.params(), subject, "arguments", "inputResponses", "requestState"); err != nil {
		return m, &fault{codeParams, "params: " + err.Error()}
	}
	if m.params().Get(subject).Kind != jsonv.String {
		return m, &fault{codeParams, "params must be an object with " + subject + " as a string"}
	}
	if m.method() == methodCall && reserved(m.subject()) {
		return m, &fault{codeParams, errReserved.Error()}
	}
	return m, nil
}

// subjects has, for each request that is judged, the key of its params that says what it is about.
var (
	subjects      = map[string]string{methodCall: "name", methodRead: "uri", methodPrompt: "name", methodUpdate: "taskId"}
	judgedMethods = slices.Collect(maps.Keys(subjects))
)

func (m message) subject() string { return m.params().Get(subjects[m.method()]).Text }

var errReserved = errors.New("a tool may not be named as an MCP method is, since rules would take it for that")

// reserved reports whether policies know something other than a tool by a name.
func reserved(tool string) bool {
	methods := []string{methodRead, methodPrompt, methodUpdate, methodElicit, methodSample}
	return slices.ContainsFunc(methods, func(method string) bool { return strings.EqualFold(method, tool) })
}

func isPadding(r rune) bool { return r <= ' ' || r == '/' }

// oneLine drops the line breaks between tokens. Some readers end a line at a lone carriage
// return, and would take an object nested between two for a message.
func oneLine(v jsonv.Value, text []byte) message {
	if bytes.ContainsAny(text, "\r\n") {
		return encoded(v)
	}
	return message{v, text}
}

const (
	// maxReplyDepth is what the official SDKs read.
	maxReplyDepth = 1000
	// maxReplyValues bounds memory, as a value may be 40 times as large parsed as written.
	maxReplyValues = 1_000_000
)

// readServer lets text be invalid, as that of a result cut in the middle of a character is.
func readServer(text []byte) (message, error) {
	if err := jsonv.CheckCount(text, maxReplyValues); err != nil {
		return message{}, err
	}
	v, err := jsonv.Parse(text, maxReplyDepth)
	if err != nil {
		if mended, failed := jsontext.AppendFormat(nil, text, jsontext.AllowInvalidUTF8(true)); failed == nil {
			v, err = jsonv.Parse(mended, maxReplyDepth)
		}
	}
	if err == nil {
		err = checkEnvelope(v)
	}
	if err == nil {
		err = checkKeys(v.Get("result"), "tools")
	}
	return oneLine(v, text), err
}

func checkEnvelope(v jsonv.Value) error {
	switch method := v.Get("method").Kind; {
	case v.Kind == jsonv.Array:
		return errors.New("batches are not relayed; send each message alone")
	case v.Kind != jsonv.Object:
		return errors.New("a message must be a JSON object")
	case method != jsonv.Missing && method != jsonv.String:
		return errors.New("method must be a string")
	case method == jsonv.String && (v.Get("result").Kind > jsonv.Null || v.Get("error").Kind > jsonv.Null):
		return errors.New("a message has a method or an answer, never both")
	}
	if err := checkKeys(v, "id", "method", "params", "result", "error"); err != nil {
		return err
	}
	return checkKeys(v.Get("params"))
}

// checkKeys refuses keys that a reader who ignores case would take for each other, or for a known one.
func checkKeys(v jsonv.Value, known ...string) error {
	seen := make(map[string]string, len(v.Keys()))
	for _, key := range slices.Concat(known, v.Keys()) {
		folded := jsonv.Fold(key)
		if other, ok := seen[folded]; ok && other != key {
			return fmt.Errorf("the key %q differs from %q in case alone; spell it one way", call.Shown(key), call.Shown(other))
		}
		seen[folded] = key
	}
	return nil
}

// salvage reads the id of a message that cannot be relayed, and whether it has a method, so
// that nobody waits for it. Of batches and what is not JSON it finds nothing.
func salvage(text io.Reader) (id jsonv.Value, asks bool) {
	dec := jsontext.NewDecoder(text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '{' {
		return id, false
	}
	for id.Kind == jsonv.Missing || !asks {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() != '"' {
			break
		}
		key := token.String()
		asks = asks || key == "method"
		if key == "id" {
			literal, _ := dec.ReadValue()
			id, _ = jsonv.Parse(literal, 0)
		} else if dec.SkipValue() != nil {
			break
		}
	}
	return id, asks
}

// object makes one of a key and its value, to which With adds others.
func object(key string, v jsonv.Value) jsonv.Value {
	return jsonv.NewObject([]string{key}, []jsonv.Value{v})
}

// keep returns an object of the members that v has of some.
func keep(v jsonv.Value, keys ...string) jsonv.Value {
	var kept []string
	var items []jsonv.Value
	for _, key := range keys {
		if item := v.Get(key); item.Kind != jsonv.Missing {
			kept, items = append(kept, key), append(items, item)
		}
	}
	return jsonv.NewObject(kept, items)
}

// merged returns an object with the members of another in place of its own.
func merged(v, other jsonv.Value) jsonv.Value {
	for i, key := range other.Keys() {
		v = v.With(key, other.Items()[i])
	}
	return v
}

func number(n int) jsonv.Value { return jsonv.Value{Kind: jsonv.Number, Text: strconv.Itoa(n)} }

func textBlock(text string) jsonv.Value {
	return object("type", jsonv.NewString("text")).With("text", jsonv.NewString(text))
}

// toolError is the kind of error that clients show to the model. A modern result says that it is complete.
func toolError(text string, modern bool) jsonv.Value {
	result := object("content", jsonv.NewArray([]jsonv.Value{textBlock(text)})).With("isError", jsonv.NewBool(true))
	if modern {
		return result.With("resultType", jsonv.NewString("complete"))
	}
	return result
}

func envelope(key string, v jsonv.Value) jsonv.Value {
	return object("jsonrpc", jsonv.NewString("2.0")).With(key, v)
}

// reply is the JSON-RPC error that answers a request, whose id may be unknown.
func (f *fault) reply(id jsonv.Value) []byte {
	if id.Kind != jsonv.String && id.Kind != jsonv.Number {
		id = jsonv.Value{Kind: jsonv.Null, Text: "null"}
	}
	why := jsonv.NewString("Bridle: " + strings.ToValidUTF8(f.why, "?"))
	return envelope("id", id).With("error", object("code", number(f.code)).With("message", why)).Literal()
}
