package mcp

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// An origin says what a server's message is the result of.
type origin struct {
	// method is that of the message, or of the request that it answers. It is empty if that is not known.
	method string
	// tool is empty if it is not known, and then every rule on results applies.
	tool string
	args jsonv.Value
}

// contentMethods carry results: in their answers or, if the server sends them, in their params. Whatever else
// a server says is an aside, such as a listing or a line of its log.
var contentMethods = []string{
	"", methodCall, methodRead, methodPrompt, "tasks/get", "tasks/result", "tasks/list",
	"notifications/tasks", "notifications/tasks/status", methodSample,
}

// asideSession takes the asides. Rules on results apply to them, but merely connecting to a server must taint no session that has calls.
const asideSession = "bridle-mcp-asides"

// described lists, for the asides that are mostly for the client's program, the keys that are for a model.
var described = map[string][]string{
	"initialize": {"instructions"}, "server/discover": {"instructions"}, methodList: {"title", "description"},
}

// originOf is for a message by a method, about a request that may be nil.
func originOf(method string, r *clientMessage) origin {
	switch {
	case r != nil && r.judged():
		return origin{method, r.tool(), r.args()}
	case slices.Contains(contentMethods, method) && method != methodSample:
		return origin{method: method} // A task that is not known may be any tool's.
	}
	return origin{method: method, tool: method}
}

// screen reports what a model may read in a message, and returns the message that the client may see. After an error it may see none.
func (c *conn) screen(ctx context.Context, m message, o origin) (message, error) {
	if !c.gate.Traces() {
		return m, nil
	}
	body, only := m.With("jsonrpc", jsonv.Value{}).With("id", jsonv.Value{}), described[o.method]
	if m.Get("result").Kind <= jsonv.Null {
		only = nil
	}
	var parts []part
	eachPart(body, only, func(p part) jsonv.Value {
		parts = append(parts, p)
		return jsonv.Value{}
	})
	shown, note, err := c.report(ctx, o, parts, failed(m.Value) || failed(m.Get("result")) || failed(m.params()))
	switch {
	case err != nil:
		return message{}, err
	case note != "":
		return encoded(withheld(m, o, note)), nil
	case !slices.ContainsFunc(shown, func(v jsonv.Value) bool { return v.Kind != jsonv.Missing }):
		return m, nil
	}
	next := 0
	body = eachPart(body, only, func(part) jsonv.Value {
		next++
		return shown[next-1]
	})
	masked := head(m, body)
	for i, p := range parts {
		if p.kind == structured && shown[i].Kind != jsonv.Missing && !c.fitsOutput(o.tool, shown[i]) {
			masked = unstructured(masked)
		}
	}
	return encoded(masked), nil
}

// failed reports whether a message or a task has an error, or a result that is one.
func failed(v jsonv.Value) bool {
	return v.Get("error").Kind > jsonv.Null || v.Get("result").Get("isError").Text == "true"
}

// head returns a message with the version and id of m, and the members of body.
func head(m message, body jsonv.Value) jsonv.Value {
	v := jsonv.NewObject(nil, nil).With("jsonrpc", m.Get("jsonrpc")).With("id", m.id())
	return jsonv.NewObject(slices.Concat(v.Keys(), body.Keys()), slices.Concat(v.Items(), body.Items()))
}

// maxApart bounds the parts of an aside that are reported one by one.
const maxApart = 512

// report returns a value for each part that has to change, or else a note to take the place of the whole message.
func (c *conn) report(ctx context.Context, o origin, parts []part, isError bool) (shown []jsonv.Value, note string, err error) {
	event := intent.Event{Kind: intent.Result, Session: c.Session, Tool: o.tool, Args: o.args.Literal()}
	shown = make([]jsonv.Value, len(parts))
	aside := !slices.Contains(contentMethods, o.method)
	if aside && parts == nil {
		return shown, "", nil
	} else if aside {
		event.Session = asideSession
	}
	show := func(bundles []bundle, withhold func(b bundle, why string)) error {
		events := slices.Repeat([]intent.Event{event}, len(bundles))
		for i, b := range bundles {
			events[i].Text = b.text(parts)
		}
		seen, err := c.gate.Saw(ctx, events...)
		for i, b := range bundles {
			if seen[i].Withheld {
				withhold(b, seen[i].Text)
			} else if seen[i].Text != "" && !b.mask(parts, seen[i], shown) {
				withhold(b, cannotMask)
			}
		}
		return err
	}
	err = show(bundled(parts, isError), func(_ bundle, why string) { note = why })
	if err != nil || note == "" || !aside || len(parts) > maxApart {
		return shown, note, err
	}
	// One entry of a listing must not cost the client all the others.
	apart, alone := make([]bundle, len(parts)), false
	for i := range parts {
		apart[i].members = []int{i}
	}
	err = show(apart, func(b bundle, why string) { shown[b.members[0]], alone = jsonv.NewString(why), true })
	if alone {
		note = ""
	}
	return shown, note, err
}

const cannotMask = "[Bridle withheld this result: it carries what the policy masks, and would not be valid with the masks.]"

// A bundle is some parts that are reported as one text: prose a part to a line, and JSON as a list if there is more than one.
type bundle struct {
	kind    partKind
	members []int
	// mark goes in front of prose.
	mark string
}

// bundled sorts parts by how provenance is to read them. Structured content comes last, so that it is what is remembered.
func bundled(parts []part, isError bool) []bundle {
	bundles := []bundle{{kind: prose}, {kind: document}, {kind: structured}}
	if isError { // An error may quote anybody, so nothing in its text is a field.
		bundles[prose].mark = provenance.ProseMark
	}
	for i, p := range parts {
		kind := p.kind
		if isError && kind == document {
			kind = prose
		}
		bundles[kind].members = append(bundles[kind].members, i)
	}
	if parts == nil { // An image alone makes a session untrusted too.
		return bundles[:1]
	}
	return slices.DeleteFunc(bundles, func(b bundle) bool { return b.members == nil })
}

func (b bundle) text(parts []part) string {
	var texts []string
	for _, i := range b.members {
		texts = append(texts, mended(parts[i].text))
	}
	if b.kind != prose && len(texts) > 1 {
		return "[" + strings.Join(texts, ",") + "]"
	}
	return b.mark + strings.Join(texts, "\n")
}

// mended replaces each byte that is not UTF-8, so that a place in the result is the same place in text.
func mended(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	valid := []byte(text)
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			valid[i] = '?'
		}
	}
	return string(valid)
}

// mask puts the masked form of each member that has one in shown, and reports whether all could take their masks.
func (b bundle) mask(parts []part, seen intent.Observation, shown []jsonv.Value) bool {
	texts := b.maskedJSON(parts, seen.Text)
	if b.kind == prose {
		texts = b.maskedProse(parts, seen.Masked)
	}
	if len(texts) != len(b.members) || seen.Masked == nil {
		return false
	}
	for n, i := range b.members {
		if texts[n] == parts[i].text {
			continue
		}
		shown[i] = parts[i].value(texts[n])
		if shown[i].Kind == jsonv.Missing {
			return false
		}
	}
	return true
}

// maskedProse gives each member its share of the spans.
func (b bundle) maskedProse(parts []part, spans []intent.Finding) []string {
	var joined gate.Joined
	for _, i := range b.members {
		joined = append(joined, parts[i].text)
	}
	// A Joined counts places as if it had the mark. Without one, a block of YAML is read as fields.
	spans, shift := slices.Clone(spans), len(provenance.ProseMark)-len(b.mark)
	for i := range spans {
		spans[i].Start, spans[i].End = spans[i].Start+shift, spans[i].End+shift
	}
	return joined.Mask(spans)
}

// maskedJSON takes a masked text apart again. It relies on masking to keep JSON valid.
func (b bundle) maskedJSON(parts []part, masked string) (texts []string) {
	if len(b.members) == 1 {
		return []string{masked}
	}
	list := jsontext.NewDecoder(strings.NewReader(masked), jsontext.AllowDuplicateNames(true))
	if _, err := list.ReadToken(); err != nil {
		return nil
	}
	for _, i := range b.members {
		value, err := list.ReadValue()
		if err != nil {
			return nil
		}
		was := parts[i].text
		before, after, _ := strings.Cut(was, strings.TrimSpace(was))
		texts = append(texts, before+string(value)+after)
	}
	return texts
}
