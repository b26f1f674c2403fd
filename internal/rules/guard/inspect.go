package guard

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/does"
)

// A Case is a call with the facts that rules look at. It is not safe for concurrent use.
type Case struct {
	policy *Policy
	call   *call.Call
	name   string // the tool's, in lower case
	tool   Tool   // the policy's declarations, tightened by the call's claims
	origin intent.Origin
	// trusted is the case as it was before its origin was doubted, if it has been.
	trusted *Case

	destinations []destination
	unclear      cond.Doubt // why there may be others

	// work is nil unless the tool declares commands or paths.
	work *work

	hits     []call.Hit // with the findings that count, and no others
	findings []intent.Finding
	carries  []string // their categories and kinds
	// unscanned has the findings that stand for outside detectors which gave no answer.
	unscanned []intent.Finding

	env  *cond.Env // made for the first condition that needs it
	past cond.Past
	// evaluated holds the conditions that Recalls has evaluated ahead.
	evaluated map[*Rule]cond.Result
}

type destination struct {
	dest.Dest
	argument string
	// text is all that names it, unless that is a command line.
	text string
}

// Scan is c.Scan, told which arguments the policy declares to be command lines.
func (p *Policy) Scan(c *call.Call) []call.Hit {
	commands, _ := p.Files(c.Tool)
	return c.ScanCommands(func(argument []jsonv.Step) bool {
		return slices.ContainsFunc(commands, func(command cond.Path) bool { return command.Covers(argument) })
	})
}

// Inspect gathers the facts about c, whose agent is set. The hits are those of c.Scan.
func (p *Policy) Inspect(c *call.Call, hits []call.Hit) *Case {
	k := &Case{policy: p, call: c, name: strings.ToLower(c.Tool), origin: cmp.Or(c.Origin, intent.User), findings: []intent.Finding{}}
	k.tool = p.Facts(k.name)
	k.tool.Irreversible = k.tool.Irreversible || c.Reversible.Text == "false"
	k.tool.Cost = greater(k.tool.Cost, c.Cost)
	k.findWork()
	k.findDestinations()
	k.count(hits)
	if k.work != nil {
		k.work.nameless = slices.Contains(k.carries, detect.Secret)
	}
	return k
}

// Hits returns the texts behind the decision's findings, each with those that count, if any do.
func (k *Case) Hits() []call.Hit { return k.hits }

// impliedClass gives the class of a tool that declares none, by its name up to the first dot.
var impliedClass = map[string]string{
	"shell": "shell", "bash": "shell", "exec": "shell", "iam": "iam", "deploy": "deploy",
	"payments": "payments", "payment": "payments", "refund": "payments", "transfer": "payments",
}

// Families lists the starts of names that imply a class.
func Families() []string { return slices.Sorted(maps.Keys(impliedClass)) }

func family(name string) string {
	prefix, _, _ := strings.Cut(name, ".")
	return prefix
}

// Facts merges every declaration that matches a tool's name in lower case, each of which can only tighten the rest.
func (p *Policy) Facts(name string) (all Tool) {
	for _, i := range p.toolIndex.Find(name, nil) {
		t := &p.Tools[i]
		all.Classes = union(all.Classes, t.Classes)
		all.Destinations, all.Targets = union(all.Destinations, t.Destinations), union(all.Targets, t.Targets)
		all.Shell, all.Paths = union(all.Shell, t.Shell), union(all.Paths, t.Paths)
		all.Bindings, all.Ignore = union(all.Bindings, t.Bindings), union(all.Ignore, t.Ignore)
		all.Irreversible = all.Irreversible || t.Irreversible
		all.Cost = greater(all.Cost, t.Cost)
		all.Trusted, all.Untrusted = all.Trusted || t.Trusted, all.Untrusted || t.Untrusted
		all.ReadOnly, all.Writes = all.ReadOnly || t.ReadOnly, all.Writes || t.Writes
		all.AskedWith = append(all.AskedWith, t.AskedWith...)
	}
	if class, ok := impliedClass[family(name)]; ok && all.Classes == nil {
		all.Classes = []string{class}
	}
	if all.Cost.Kind == jsonv.Missing {
		all.Cost = jsonv.Value{Kind: jsonv.Number, Text: "1"}
	}
	return all
}

// union changes neither list, since they belong to the policy.
func union[T comparable](a, b []T) []T {
	if a == nil {
		return b
	}
	for _, item := range b {
		if !slices.Contains(a, item) {
			a = append(slices.Clip(a), item)
		}
	}
	return a
}

func greater(a, b jsonv.Value) jsonv.Value {
	if a.Kind == jsonv.Missing || b.Kind != jsonv.Missing && b.Rat().Cmp(a.Rat()) > 0 {
		return b
	}
	return a
}

// Recalls reports whether a rule for the call's tool reads the session's past or the time. Then the call can be
// decided only with a Past, and this evaluates all other conditions ahead: there the store may be locked.
func (k *Case) Recalls() bool {
	rules := k.policy.ruleIndex.Find(k.name, nil)
	if !slices.ContainsFunc(rules, func(i int) bool { return k.policy.Rules[i].Recalls }) {
		return false
	}
	k.evaluated = map[*Rule]cond.Result{}
	for _, i := range rules {
		for _, r := range k.policy.Rules[i].WithExceptions() {
			if r.When != nil && !recalls(r.When) {
				k.evaluated[r] = k.when(r)
			}
		}
	}
	return true
}

// With returns the same call, with a past to ask.
func (k *Case) With(past cond.Past) *Case {
	with := *k
	with.past, with.env = past, nil
	if k.trusted != nil {
		with.trusted = k.trusted.With(past)
	}
	return &with
}

func (k *Case) when(r *Rule) cond.Result {
	if result, ok := k.evaluated[r]; ok {
		return result
	}
	return r.When.Eval(k.environment())
}

// environment shows expressions and functions the call with what counts, not what it claims.
func (k *Case) environment() *cond.Env {
	if k.env == nil {
		k.env = &cond.Env{Args: k.call.Args, Past: k.past, Intent: func() intent.Intent {
			in := k.call.Intent()
			in.Origin, in.Reversible, in.Cost = k.origin, new(!k.tool.Irreversible), json.Number(k.tool.Cost.Text)
			if in.Args == nil {
				in.Args = json.RawMessage("{}")
			}
			return in
		}}
	}
	return k.env
}

func (k *Case) findDestinations() {
	add := func(argument string, v jsonv.Value, whole string) {
		if v.Kind != jsonv.String {
			k.unclear = cond.Mistyped(argument, v.Kind, jsonv.String)
			return
		}
		found, ok := dest.Parse(v.Text)
		if !ok {
			k.unclear = cond.Doubt{Cause: cond.Ambiguous, Argument: argument}
		}
		for _, d := range found {
			k.destinations = append(k.destinations, destination{d, argument, whole})
		}
	}
	if k.call.Destination != "" {
		add("destination", jsonv.NewString(k.call.Destination), k.call.Destination)
	}
	for _, path := range k.tool.Destinations {
		if doubt := path.Each(k.call.Args, func(v jsonv.Value) { add(string(path), v, v.Text) }); doubt.Cause != 0 {
			k.unclear = doubt
		}
	}
	for i := 0; k.work != nil && k.policy.Edition >= 2 && i < len(k.work.lines); i++ {
		l := k.work.lines[i]
		if l.Doubt != 0 {
			k.unclear = cond.Doubt{Cause: l.Doubt, Argument: l.argument}
		}
		if slices.ContainsFunc(l.Opened, func(a does.Act) bool { return a.Deed == does.Sends }) {
			k.unclear = cond.Doubt{Cause: cond.Hidden, Argument: l.argument}
		}
		for _, step := range l.Steps {
			for _, address := range step.Addresses {
				if address == "" {
					k.unclear = cond.Doubt{Cause: cond.Hidden, Argument: l.argument}
				}
				add(l.argument, jsonv.NewString(address), "")
			}
		}
	}
}

// count keeps the findings that the call carries, less the waived ones and its recipients' addresses.
func (k *Case) count(hits []call.Hit) {
	if len(hits) == 0 {
		return
	}
	recipients := make(map[string]bool, len(k.destinations))
	for _, d := range k.destinations {
		recipients[d.String()] = true
	}
	for _, hit := range hits {
		if !hit.Carried() {
			continue
		}
		for _, f := range hit.Findings {
			if isUnscanned(f) {
				k.unscanned = append(k.unscanned, f)
			}
		}
		waived := k.waived(hit)
		hit.Findings = slices.DeleteFunc(slices.Clone(hit.Findings), func(f intent.Finding) bool {
			isAddress := f.Category == detect.PII && (f.Kind == "email" || f.Kind == "phone" || f.Kind == "ip")
			// With several recipients, each one's address elsewhere in the call is news to the others.
			return isUnscanned(f) || named(waived, f) || isAddress && recipients[strings.ToLower(hit.Text[f.Start:f.End])] &&
				(len(recipients) == 1 || k.addresses(hit))
		})
		for _, f := range hit.Findings {
			k.carries = union(k.carries, []string{f.Category, f.Kind})
		}
		k.hits = append(k.hits, hit)
	}
	k.findings = call.Findings(k.hits)
}

// mayCarry says whether the call has a finding of one of some categories and kinds.
func (k *Case) mayCarry(names []string) cond.Result {
	at := slices.IndexFunc(k.unscanned, func(f intent.Finding) bool { return named(names, f) })
	if overlap(names, k.carries) || at < 0 {
		return cond.Known(overlap(names, k.carries))
	}
	return cond.Doubt{Cause: cond.Unanswered, Argument: k.unscanned[at].Kind}.Result()
}

// named reports whether f's category or kind is among names.
func named(names []string, f intent.Finding) bool {
	return slices.Contains(names, f.Category) || slices.Contains(names, f.Kind)
}

func (k *Case) waived(hit call.Hit) (kinds []string) {
	for _, w := range k.policy.Waivers {
		if !hit.IsKey && glob.Any(w.Tools, k.name) && isField(hit, w.Field) {
			kinds = append(kinds, w.Kinds...)
		}
	}
	return kinds
}

// isField reports whether hit is in exactly this field, at whatever place in its lists.
func isField(hit call.Hit, field string) bool {
	if hit.Part != "args" {
		return field == hit.Part
	}
	for _, step := range hit.Path() {
		if step.Index >= 0 {
			continue
		}
		key, rest, _ := strings.Cut(field, ".")
		if key != step.Key || key == "" {
			return false
		}
		field = rest
	}
	return field == ""
}
