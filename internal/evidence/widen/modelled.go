package widen

import (
	"reflect"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/guard"
)

// modelledFields lists the fields of a policy that the formulas follow, or that have no bearing on them.
// Nothing is proved about a policy that sets any other, so list a new field only once the formulas follow it.
var modelledFields = map[reflect.Type][]string{
	reflect.TypeFor[guard.Policy](): strings.Fields(`Name Version Description Digest Edition Agent Default HoldAbove Observe Internal
		Provenance Tools Rules Budgets TokenBudgets Waivers Tables Watched Results Limits Warnings Content toolIndex ruleIndex`),
	reflect.TypeFor[guard.Rule](): strings.Fields(`Action ID Label Reason Tools When Origins SendsTo Carrying EscalatesTo Runs Touches
		Does Context After Unless Approver Quorum Expires SameSession Recalls`),
	reflect.TypeFor[guard.After](): strings.Fields("Tools Succeeded"),
	reflect.TypeFor[guard.Table](): strings.Fields("Table Name From key keep"),
	reflect.TypeFor[guard.Tool](): strings.Fields(`Glob Classes Irreversible Cost Destinations Targets Shell Paths Trusted Untrusted
		ReadOnly Writes AskedWith Bindings Ignore`),
	reflect.TypeFor[guard.Binding]():   strings.Fields("Policy Signals Arguments"),
	reflect.TypeFor[guard.Budget]():    strings.Fields("Name Tools Sum Limit Window By Holds Approver Terms"),
	reflect.TypeFor[guard.Waiver]():    strings.Fields("Tools Field Kinds"),
	reflect.TypeFor[action.Policy]():   strings.Fields("ID Version Description Schema Bound Approvals Unbound Rules Warnings"),
	reflect.TypeFor[action.Bound]():    strings.Fields("Name Field"),
	reflect.TypeFor[action.Approval](): strings.Fields("Name Resource Value Artifact Approver"),
	reflect.TypeFor[action.Rule]():     strings.Fields("ID Reason Condition Approves"),
}

// unmodelled names the fields within v that are set, and that modelledFields lacks.
func unmodelled(v reflect.Value) (names []string) {
	v = reflect.Indirect(v)
	switch {
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			names = append(names, unmodelled(v.Index(i))...)
		}
	case v.Kind() == reflect.Struct && modelledFields[v.Type()] != nil:
		for field, value := range v.Fields() {
			if slices.Contains(modelledFields[v.Type()], field.Name) {
				names = append(names, unmodelled(value)...)
			} else if !value.IsZero() {
				names = append(names, v.Type().Name()+"."+field.Name)
			}
		}
	}
	return names
}
