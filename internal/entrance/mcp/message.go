package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	if m.method() != methodCall {
		if jsonv.SameFold(strings.TrimFunc(m.method(), isPadding), methodCall) {
			return m, &fault{codeRequest, "method must be spelled " + methodCall}
		}
		return m, nil
	}
	if kind := m.id().Kind; kind != jsonv.String && kind != jsonv.Number {
		return m, &fault{codeRequest, "a call needs an id, a string or a number, so that it can be answered"}
	}
	if err := checkKeys(m.params(), "name", "arguments", "inputResponses"); err != nil {
		return m, &fault{codeParams, "params: " + err.Error()}
	}
	if m.params().Get("name").Kind != jsonv.String {
		return m, &fault{codeParams, "params must be an object with the tool's name as a string"}
	}
	return m, nil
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

func envelope(key string, v jsonv.Value) jsonv.Value {
	return object("jsonrpc", jsonv.NewString("2.0")).With(key, v)
}

// reply is the JSON-RPC error that answers a request, whose id may be unknown.
func (f *fault) reply(id jsonv.Value) []byte {
	if id.Kind != jsonv.String && id.Kind != jsonv.Number {
		id = jsonv.Value{Kind: jsonv.Null, Text: "null"}
	}
	code := jsonv.Value{Kind: jsonv.Number, Text: strconv.Itoa(f.code)}
	why := jsonv.NewString("Bridle: " + strings.ToValidUTF8(f.why, "?"))
	return envelope("id", id).With("error", object("code", code).With("message", why)).Literal()
}
