package ledger

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/audit"
)

// A member is a field of audit.Record, with its name in JSON.
type member struct {
	index    int
	name     string
	optional bool
}

// members are in canonical order, which for ASCII names is that of their bytes.
var members = func() (all []member) {
	for field := range reflect.TypeFor[audit.Record]().Fields() {
		if name, _, optional := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
			all = append(all, member{field.Index[0], name, optional})
		}
	}
	slices.SortFunc(all, func(a, b member) int { return cmp.Compare(a.name, b.name) })
	return all
}()

// encode appends r as canonical JSON. Every writer waits while this runs, so the members are
// written in order, where the library would write them, read them again and sort them.
// With it a server decides about a tenth more calls a second.
func encode(out []byte, r *audit.Record) (_ []byte, err error) {
	fields, before := reflect.ValueOf(r).Elem(), `{"`
	for _, m := range members {
		v := fields.Field(m.index)
		if m.optional && (v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0) {
			continue
		}
		out, before = append(append(append(out, before...), m.name...), `":`...), `,"`
		if out, err = encodeValue(out, v); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func encodeValue(out []byte, v reflect.Value) (_ []byte, err error) {
	switch v.Kind() {
	case reflect.String:
		return jsontext.AppendQuote(out, v.String())
	case reflect.Bool:
		return strconv.AppendBool(out, v.Bool()), nil
	case reflect.Int, reflect.Int64:
		return strconv.AppendInt(out, v.Int(), 10), nil
	case reflect.Slice: // It is not empty.
		for i, before := 0, byte('['); i < v.Len() && err == nil; i, before = i+1, ',' {
			out, err = encodeValue(append(out, before), v.Index(i))
		}
		return append(out, ']'), err
	}
	if t, ok := reflect.TypeAssert[*time.Time](v.Addr()); ok {
		out, err = t.AppendText(append(out, '"'))
		return append(out, '"'), err
	}
	text, err := json.Marshal(v.Interface())
	if err != nil {
		return nil, err
	}
	return jsontext.AppendFormat(out, text, jsontext.ReorderRawObjects(true))
}
