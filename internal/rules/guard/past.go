package guard

import (
	"crypto/sha256"
	stdjson "encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// A Table is one entry of `remember`: what to keep of some tools' results.
type Table struct {
	expr.Table
	Name string
	From []glob.Glob
	key  *expr.Extract
	keep []*expr.Extract // one for each of Fields
}

// After is a rule's condition on earlier calls in the session.
type After struct {
	Tools []glob.Glob
	// Succeeded needs a call's success to have been reported.
	Succeeded bool
}

// Remembers reports whether the policy keeps anything of sessions, provenance aside.
func (p *Policy) Remembers() bool { return p.Tables != nil || p.Watched != nil }

// Traces reports whether the policy looks at events or outcomes.
func (p *Policy) Traces() bool {
	return p.Provenance != provenance.Off || p.Remembers() || p.Results != nil
}

var tableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (l *loader) identifier(n *doc.Node) string {
	if !tableName.MatchString(n.Text) {
		l.Fail(n, fmt.Sprintf("an expression could not name %q; use letters, digits and _, and start with a letter", n.Text))
	}
	return n.Text
}

func (l *loader) table(key, n *doc.Node) {
	l.Part = fmt.Sprintf("remember %q", key.Text)
	t := &Table{Name: l.identifier(key)}
	if l.Object(n, "a table", "from", "key", "keep") {
		l.Require(n, "from", "key")
		t.From, t.key = l.toolGlobs(n.Get("from")), l.extract(n.Get("key"), "key")
		for field, source := range l.Members(n.Get("keep"), "keep") {
			t.Fields = append(t.Fields, l.identifier(field))
			t.keep = append(t.keep, l.extract(source, field.Text))
		}
		t.Signature = fmt.Sprintf("%x", sha256.Sum256(n.Value().Canonical()))[:16]
	}
	l.tables[t.Name] = t.Table
	l.policy.Tables = append(l.policy.Tables, t)
}

func (l *loader) extract(n *doc.Node, name string) *expr.Extract {
	if n == nil || !l.Is(n, name+", an expression such as result.id,", jsonv.String) {
		return nil
	}
	e, err := expr.CompileExtract(n.Text, l.regexps, l.policy.Limits)
	if err != nil {
		l.Fail(n, "bad expression: "+err.Error())
	}
	return e
}

func (l *loader) after(n *doc.Node) *After {
	if n == nil {
		return nil
	}
	a, tools := new(After), n
	if n.Kind == jsonv.Object && l.Object(n, "after", "tool", "succeeded") {
		l.Require(n, "tool")
		tools = n.Get("tool")
		a.Succeeded = l.Is(n.Get("succeeded"), "succeeded", jsonv.Bool)
		if a.Succeeded && n.Get("succeeded").Text == "false" {
			l.Fail(n.Get("succeeded"), "succeeded: false could mean a failure, or any outcome; leave it out for any")
		}
	}
	a.Tools = l.toolGlobs(tools)
	l.policy.Watched = union(slices.Clip(l.policy.Watched), a.Tools)
	return a
}

// after looks at the session's earlier calls. A rule that allows needs one that was released and has not
// failed. For any other, one that may have run is enough.
func (k *Case) after(a *After, allows bool) cond.Result {
	result := cond.Known(false)
	for _, tools := range a.Tools {
		calls := cond.Earlier{Partial: true}
		if answer := k.environment().Recall(cond.Question{About: cond.Calls, Name: string(tools)}); answer.Kind == jsonv.Object {
			calls = cond.Earlier{}
			_ = json.Unmarshal(answer.Literal(), &calls) // It is our own.
		}
		sure, unsettled := calls.Succeeded, calls.Released+calls.Asked
		switch {
		case a.Succeeded && allows:
		case a.Succeeded:
			sure += unsettled
		case allows:
			sure += calls.Released
		default:
			sure += unsettled + calls.Failed
		}
		if sure > 0 {
			return cond.Known(true)
		}
		if calls.Partial {
			result = cond.Doubt{Cause: cond.Forgotten}.Result()
		}
	}
	return result
}

// maxEntry bounds what is remembered of one result in one table, in bytes.
const maxEntry = 16 << 10

// An Entry is what one result gives one table.
type Entry struct {
	// Table is nil for a gap, in which any call may have been made and any result have come.
	Table *Table
	// Key is empty if the result could not be read, so that it may have replaced any entry.
	Key string
	// Listed is Key and Fields an object, each with its secrets concealed. Fields is the zero Value if it could not be kept.
	Listed string
	Fields jsonv.Value
}

// Remember returns what the policy keeps of an event. mac is as for call.Conceal.
func (p *Policy) Remember(e *call.Event, mac func(secret string) string) (entries []Entry) {
	if e.Kind == intent.Gap && p.Remembers() {
		return []Entry{{}}
	}
	parse := sync.OnceValues(func() (jsonv.Value, error) {
		if e.Data.Kind != jsonv.Missing {
			return e.Data, nil
		}
		return jsonv.Parse([]byte(e.Text), p.Limits.Depth)
	})
	for _, t := range p.Tables {
		ofAnyTool := e.Unread && e.Tool == ""
		if e.Kind != intent.Result || !ofAnyTool && !glob.Any(t.From, strings.ToLower(e.Tool)) {
			continue
		}
		result, err := parse()
		// JSON that is not strict, or is past a limit, may tell the model of an entry all the same.
		if e.Unread || err != nil && stdjson.Valid([]byte(e.Text)) {
			entries = append(entries, Entry{Table: t})
		} else if entry, ok := p.entry(t, result, e.Args, mac); ok {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (p *Policy) entry(t *Table, result, args jsonv.Value, mac func(string) string) (_ Entry, ok bool) {
	values := expr.ResultValues(result, args)
	key, inDoubt := t.key.Eval(values)
	e := Entry{Table: t, Key: expr.Key(key)}
	if e.Key == "" {
		return e, inDoubt
	}
	fields := jsonv.NewObject(nil, nil)
	for i, name := range t.Fields {
		value, doubted := t.keep[i].Eval(values)
		fields, inDoubt = fields.With(name, value), inDoubt || doubted
	}
	// The result is scanned with them, since its own keys may be all that shows a value to be a secret.
	kept := &call.Call{Args: fields, Target: e.Key, Signals: jsonv.Value{}.With("result", result).With("args", args)}
	kept = kept.Conceal(p.Detect(kept, kept.Scan(), FindsNothing), mac)
	if !inDoubt && len(kept.Args.Literal())+len(kept.Target) <= maxEntry {
		e.Listed, e.Fields = kept.Target, kept.Args
	}
	return e, true
}
