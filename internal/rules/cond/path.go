package cond

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A Path names an argument: keys joined by dots, with a number for a place in a list.
type Path string

// ParsePath checks that text is a path.
func ParsePath(text string) (Path, error) {
	switch {
	case slices.Contains(strings.Split(text, "."), ""):
		return "", errors.New("it has an empty part; join keys with single dots")
	case strings.Contains(text, "*") || strings.Contains(text, "[") && strings.Contains(text, "]"):
		return "", errors.New("it takes no * or [ ]; write a place in a list as in items.0.price")
	}
	return Path(text), nil
}

// Get returns the argument, or the zero Value if it or a parent is absent or the parent null.
// There is doubt if a tool might find another value under the same name.
func (p Path) Get(args jsonv.Value) (jsonv.Value, Doubt) {
	for rest := string(p); rest != ""; {
		child, after, doubt := p.step(args, rest)
		if doubt.Cause != 0 {
			return jsonv.Value{}, doubt
		}
		args, rest = child, after
	}
	return args, Doubt{}
}

// Each visits the values under p that are neither lists, null nor absent, going into
// every element of each list on the way. It returns a doubt if there is one.
func (p Path) Each(args jsonv.Value, visit func(jsonv.Value)) Doubt {
	return p.each(args, string(p), visit)
}

func (p Path) each(v jsonv.Value, rest string, visit func(jsonv.Value)) (doubt Doubt) {
	key, _, _ := strings.Cut(rest, ".")
	switch {
	case v.Kind <= jsonv.Null:
	case v.Kind == jsonv.Array && Index(key) < 0:
		for _, item := range v.Items() {
			if d := p.each(item, rest, visit); d.Cause != 0 {
				doubt = d
			}
		}
	case rest == "":
		visit(v)
	default:
		v, rest, doubt = p.step(v, rest)
		if doubt.Cause == 0 {
			doubt = p.each(v, rest, visit)
		}
	}
	return doubt
}

// Covers reports whether the place at steps is, or lies within, a value that Each visits.
func (p Path) Covers(steps []jsonv.Step) bool {
	rest := string(p)
	for _, step := range steps {
		key, after, _ := strings.Cut(rest, ".")
		switch {
		case rest == "":
			return true
		case step.Index < 0 && jsonv.SameFold(step.Key, key), step.Index >= 0 && step.Index == Index(key):
			rest = after
		case step.Index < 0 || Index(key) >= 0:
			return false
		}
	}
	return rest == ""
}

// Index returns the place in a list that key spells, or -1.
func Index(key string) int {
	if i, err := strconv.Atoi(key); err == nil && key[0] != '+' && key[0] != '-' {
		return i
	}
	return -1
}

// step follows the next key of rest.
func (p Path) step(v jsonv.Value, rest string) (child jsonv.Value, after string, doubt Doubt) {
	key, after, _ := strings.Cut(rest, ".")
	switch {
	case v.Kind <= jsonv.Null:
	case v.Kind == jsonv.Array && Index(key) >= 0:
		if i := Index(key); i < len(v.Items()) {
			child = v.Items()[i]
		}
	case v.Kind != jsonv.Object:
		doubt = Doubt{Cause: WrongParent, Argument: string(p), got: v.Kind}
	default:
		for i, k := range v.Keys() {
			if k == key {
				child = v.Items()[i]
			} else if jsonv.SameFold(k, key) || after != "" && flattens(k, rest) {
				doubt = Doubt{Cause: Lookalike, Argument: string(p)}
			}
		}
	}
	return child, after, doubt
}

// flattens reports whether key is the start of path written as one key, dots and all.
func flattens(key, path string) bool {
	n := len(key)
	return n <= len(path) && (n == len(path) || path[n] == '.') && jsonv.SameFold(key, path[:n])
}
