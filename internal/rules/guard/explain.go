package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/expr"
)

// A Check is what one of a rule's matchers found, in words that hold the call's values. It must never become a reason.
type Check struct {
	Truth cond.Truth
	Text  string
	// Close marks a command that an allow rule does not cover, though it does others of the same program.
	Close bool
}

// Rules returns those that name the call's tool, or name none.
func (k *Case) Rules() (rules []*Rule) {
	for _, i := range k.policy.ruleIndex.Find(k.name, nil) {
		rules = append(rules, &k.policy.Rules[i])
	}
	return rules
}

// Env returns the call as conditions see it.
func (k *Case) Env() *cond.Env { return k.environment() }

// Risk is that of the call.
func (k *Case) Risk() intent.Risk { return k.risk() }

// Checks goes through a rule's matchers but for tool, when, context and after, and an allow rule's runs and touches.
func (k *Case) Checks(r *Rule) (checks []Check) {
	add := func(ok bool, yes, no string) {
		if ok {
			checks = append(checks, Check{Truth: cond.True, Text: yes})
		} else {
			checks = append(checks, Check{Text: no})
		}
	}
	if r.Origins != nil {
		origin := "its origin is " + string(k.origin)
		if k.trusted != nil {
			origin += " (by what its session has read)"
		}
		add(slices.Contains(r.Origins, k.origin), origin, origin+", not "+either(r.Origins))
	}
	if carries := k.mayCarry(r.Carrying); carries.Truth == cond.Unknown {
		checks = append(checks, Check{Truth: cond.Unknown, Text: carries.Doubt.String()})
	} else if r.Carrying != nil {
		add(overlap(r.Carrying, k.carries), "it carries "+k.carried(r.Carrying), "it carries no "+either(r.Carrying))
	}
	if r.EscalatesTo != nil {
		own := union(k.tool.Classes, []string{family(k.name)})
		shared := slices.DeleteFunc(slices.Clone(own), func(class string) bool { return !slices.Contains(r.EscalatesTo, class) })
		add(r.Escalates(k.name, &k.tool), k.call.Tool+" counts as "+either(shared), k.call.Tool+" does not count as "+either(r.EscalatesTo))
	}
	if r.SendsTo != nil {
		checks = append(checks, k.checkDestinations(r))
	}
	exceptions, lifted := k.exceptions(r)
	if r.Action != intent.Allow && r.OnWork() {
		checks = append(checks, k.checkWork(r, exceptions))
	}
	if r.Unless != nil {
		add(!lifted, "no exception lifts the rule", "an exception lifts the rule")
	}
	return checks
}

func either[T ~string](names []T) string { return some(names, " or ") }

// some joins the first few of a list that may be long.
func some[T ~string](items []T, separator string) string {
	const most = 5
	var shown []string
	for _, item := range items[:min(len(items), most)] {
		shown = append(shown, string(item))
	}
	if len(items) > most {
		shown = append(shown, fmt.Sprintf("%d more", len(items)-most))
	}
	return strings.Join(shown, separator)
}

func quote(text string) string { return expr.Show(jsonv.NewString(text)) }

func (k *Case) carried(names []string) string {
	var found []string
	for _, f := range k.findings {
		if named(names, f) {
			found = append(found, fmt.Sprintf("%s (%s) in %s", f.Category, f.Kind, quote(f.Field)))
		}
	}
	return some(slices.Compact(found), ", ")
}

func (k *Case) checkDestinations(r *Rule) Check {
	allows := r.Action == intent.Allow
	result := k.sendsTo(r.SendsTo, allows)
	if result.Truth == cond.Unknown {
		return Check{Truth: cond.Unknown, Text: result.Doubt.String()}
	}
	var found []string
	for _, d := range k.destinations {
		text := "it sends to " + quote(d.String()) + ", which "
		at := slices.IndexFunc(r.SendsTo, func(p dest.Pattern) bool { return k.policy.Fits([]dest.Pattern{p}, d.Dest, allows) })
		switch {
		case (at >= 0) != (result.Truth == cond.True):
		case at < 0:
			found = append(found, text+"is not "+either(r.SendsTo))
		case r.SendsTo[at] == External:
			found = append(found, text+"is external")
		default:
			found = append(found, text+"fits "+string(r.SendsTo[at]))
		}
	}
	if found == nil {
		return Check{Text: "it has no destination"}
	}
	return Check{Truth: result.Truth, Text: some(found, "; ")}
}

// CheckAfter is Checks for a rule's after.
func (k *Case) CheckAfter(r *Rule) Check {
	allows := r.Action == intent.Allow
	result := k.after(r.After, allows)
	var found []string
	for _, tools := range r.After.Tools {
		if k.after(&After{[]glob.Glob{tools}, r.After.Succeeded}, allows).Truth != result.Truth {
			continue
		}
		var calls cond.Earlier
		_ = json.Unmarshal(k.environment().Recall(cond.Question{About: cond.Calls, Name: string(tools)}).Literal(), &calls) // There may be none.
		found = append(found, earlierCalls(tools, calls, result.Truth))
		if result.Truth == cond.True {
			break // The rest were not looked at.
		}
	}
	text := some(found, "; ")
	if r.After.Succeeded && result.Truth == cond.False {
		text += ", and it needs one that succeeded"
	}
	return Check{Truth: result.Truth, Text: text}
}

func earlierCalls(tools glob.Glob, calls cond.Earlier, truth cond.Truth) string {
	var counts []string
	count := func(n int, what string) {
		if n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", what))
		}
	}
	count(calls.Succeeded, "succeeded")
	count(calls.Released, "released with no outcome reported")
	count(calls.Asked, "put to the user")
	count(calls.Failed, "failed")
	switch {
	case truth == cond.Unknown:
		return fmt.Sprintf("it is not known whether this session had called %s", tools)
	case counts == nil:
		return fmt.Sprintf("this session had not called %s", tools)
	}
	return fmt.Sprintf("this session had called %s (%s)", tools, strings.Join(counts, ", "))
}

// Charged returns what the call would add to a budget, which is not a number if the call lacks one, and
// names the balance. It is not ok if the budget is for other tools.
func (k *Case) Charged(b *Budget) (amount jsonv.Value, balance string, ok bool) {
	amount, _ = k.amount(b)
	var by jsonv.Value
	switch part, path, _ := strings.Cut(b.By, "."); {
	case part == "context":
		by, _ = cond.Path(path).Get(k.call.Context)
	case part == "args":
		by, _ = cond.Path(path).Get(k.call.Args)
	case part == "user" && k.call.User != "":
		by = jsonv.NewString(k.call.User)
	}
	var names []string
	if b.By != "" && b.By != "session" {
		names = append(names, b.By+" is "+expr.Show(by))
	}
	if b.By == "session" || b.Window == 0 {
		names = append(names, "the session is "+quote(k.call.Session))
	}
	return amount, strings.Join(names, " and "), b.Tools == nil || glob.Any(b.Tools, k.name)
}

// CallsGo reports whether a rule has a condition in Go, which Content does not hold.
func (p *Policy) CallsGo() bool {
	var inGo func(cond.Node) bool
	inGo = func(n cond.Node) bool {
		alternatives, _ := n.(cond.Any)
		_, isFunc := n.(cond.Func)
		return isFunc || slices.ContainsFunc(alternatives, inGo)
	}
	return slices.ContainsFunc(p.Rules, func(r Rule) bool {
		return slices.ContainsFunc(r.WithExceptions(), func(r *Rule) bool { return inGo(r.When) })
	})
}
