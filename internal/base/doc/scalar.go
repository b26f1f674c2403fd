package doc

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/bridle/bridle/internal/base/jsonv"
)

var decimal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(-)|\+)?([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)
})

// resolve gives a scalar its type by YAML 1.2's core schema, so NO, on and dates are
// strings. A number keeps its digits, which decoding it as a float would not.
func resolve(n *Node, y *yaml.Node) *Problem {
	n.Kind, n.Text = jsonv.String, y.Value
	if y.Style != 0 {
		return nil
	}
	switch y.Value {
	case "", "~", "null", "Null", "NULL":
		n.Kind, n.Text = jsonv.Null, "null"
		return nil
	case "true", "True", "TRUE", "false", "False", "FALSE":
		n.Kind, n.Text = jsonv.Bool, strings.ToLower(y.Value)
		return nil
	}
	if word := strings.ToLower(strings.TrimLeft(y.Value, "+-")); word == ".inf" || word == ".nan" {
		return problemAt(y, "a number must be finite; put it in quotes if it is text")
	}
	if strings.HasPrefix(y.Value, "0x") || strings.HasPrefix(y.Value, "0o") {
		if u, err := strconv.ParseUint(y.Value, 0, 64); err == nil && !strings.Contains(y.Value, "_") {
			n.Kind, n.Text = jsonv.Number, strconv.FormatUint(u, 10)
		}
		return nil
	}
	if y.Value[0] > '9' {
		return nil
	}
	m := decimal().FindStringSubmatch(y.Value)
	if m == nil || m[2]+m[3] == "" {
		return nil
	}
	sign, whole, fraction, exponent := m[1], m[2], m[3], m[4]
	if len(whole) > 1 && whole[0] == '0' {
		return problemAt(y, "a number with a leading zero can be read in several ways; drop the zero, or put it in quotes if it is text")
	}
	v, err := jsonv.ParseNumber(sign + strings.TrimSuffix(cmp.Or(whole, "0")+"."+fraction, ".") + exponent)
	if err != nil {
		return problemAt(y, "this number is too large or too small for a float; put it in quotes if it is text")
	}
	n.Kind, n.Text = jsonv.Number, v.Text
	return nil
}
