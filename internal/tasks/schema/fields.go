package schema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
)

// A schemaSet is all the schemas that may apply at one place in a value.
type schemaSet []*jsonschema.Schema

// with adds s, and whatever it refers to or is combined from.
func (p schemaSet) with(s *jsonschema.Schema) schemaSet {
	if s == nil || slices.Contains(p, s) {
		return p
	}
	p = append(p, s).with(s.Ref).with(s.Then).with(s.Else)
	for _, part := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
		p = p.with(part)
	}
	return p
}

func (s *Schema) root() schemaSet {
	if s == nil {
		return nil
	}
	return schemaSet{}.with(s.compiled)
}

func (p schemaSet) declares(key string) bool {
	return slices.ContainsFunc(p, func(s *jsonschema.Schema) bool { return s.Properties[key] != nil || slices.Contains(s.Required, key) })
}

// isMap reports whether the keys here are data, since the schema says what any of them holds.
func (p schemaSet) isMap() bool {
	return slices.ContainsFunc(p, func(s *jsonschema.Schema) bool {
		_, typed := s.AdditionalProperties.(*jsonschema.Schema)
		return typed || len(s.PatternProperties) > 0 || s.PropertyNames != nil
	})
}

func (p schemaSet) child(step jsonv.Step) (next schemaSet) {
	for _, s := range p {
		switch items, _ := s.Items.(*jsonschema.Schema); {
		case step.Index >= 0 && step.Index < len(s.PrefixItems):
			next = next.with(s.PrefixItems[step.Index])
		case step.Index >= 0:
			next = next.with(items).with(s.Items2020)
		case s.Properties[step.Key] != nil:
			next = next.with(s.Properties[step.Key])
		default:
			rest, _ := s.AdditionalProperties.(*jsonschema.Schema)
			next = next.with(rest)
			for pattern, part := range s.PatternProperties {
				if pattern.MatchString(step.Key) {
					next = next.with(part)
				}
			}
		}
	}
	return next
}

// Declares reports whether the schema names this chain of fields.
func (s *Schema) Declares(fields []string) bool {
	p := s.root()
	for _, key := range fields {
		if !p.declares(key) {
			return false
		}
		p = p.child(jsonv.Step{Key: key, Index: -1})
	}
	return true
}

// Allows reports whether a value that fits could have this chain of fields. A closed object rules one out.
func (s *Schema) Allows(fields []string) bool {
	return len(fields) == 0 || s != nil && allows(s.compiled, fields, nil)
}

// allows keeps in via the schemas on the way to s at this place, since references may form a ring.
func allows(s *jsonschema.Schema, fields []string, via schemaSet) bool {
	if len(fields) == 0 || s == nil || slices.Contains(via, s) {
		return true
	}
	may := func(part *jsonschema.Schema) bool { return allows(part, fields, append(via, s)) }
	some := func(parts []*jsonschema.Schema) bool { return len(parts) == 0 || slices.ContainsFunc(parts, may) }
	switch {
	case s.Types != nil && !slices.Contains(s.Types.ToStrings(), "object"), !may(s.Ref), !some(s.AnyOf), !some(s.OneOf),
		slices.ContainsFunc(s.AllOf, func(part *jsonschema.Schema) bool { return !may(part) }):
		return false
	case s.Properties[fields[0]] != nil:
		return allows(s.Properties[fields[0]], fields[1:], nil)
	}
	return s.AdditionalProperties != false || len(s.PatternProperties) > 0
}

// fieldName is slow to compile, which every start of the program would wait for.
var fieldName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_$@][\pL\pN_-]{0,39}$`) })

// Path names a place in a value, as in "lines.2.price". A key can be data too, such as a
// customer's name or number, so one that s does not declare is "*" in a map, and elsewhere
// unless it reads as a field's name.
func (s *Schema) Path(steps []jsonv.Step) string {
	if len(steps) == 0 {
		return "(root)"
	}
	p, names := s.root(), make([]string, len(steps))
	for i, step := range steps {
		switch {
		case step.Index >= 0:
			names[i] = strconv.Itoa(step.Index)
		case p.declares(step.Key) || !p.isMap() && fieldName().MatchString(step.Key) && call.Shown(step.Key) == step.Key:
			names[i] = step.Key
		default:
			names[i] = "*"
		}
		p = p.child(step)
	}
	return strings.Join(names, ".")
}

// Lookalike returns a problem if a key of v differs from a declared one in case alone. No check
// would have read it, and encoding/json would put it in that field.
func (s *Schema) Lookalike(v jsonv.Value) string { return s.lookalike(s.root(), v, nil) }

func (s *Schema) lookalike(p schemaSet, v jsonv.Value, path []jsonv.Step) string {
	for i, item := range v.Items() {
		step := jsonv.Step{Index: i}
		if v.Kind == jsonv.Object {
			step = jsonv.Step{Key: v.Keys()[i], Index: -1}
			if name := p.declaredLookalike(step.Key); name != "" {
				return s.Path(append(path, step)) + ": must be spelled " + name
			}
		}
		if len(item.Items()) > 0 {
			if problem := s.lookalike(p.child(step), item, append(path, step)); problem != "" {
				return problem
			}
		}
	}
	return ""
}

func (p schemaSet) declaredLookalike(key string) string {
	if p.declares(key) {
		return ""
	}
	for _, s := range p {
		for name := range s.Properties {
			if jsonv.SameFold(name, key) {
				return name
			}
		}
	}
	return ""
}
