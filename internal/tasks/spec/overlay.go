package spec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/suggest"
)

// Overlay returns the path of harness.ENV.yaml beside harness.yaml.
func Overlay(base, env string) string {
	ext := filepath.Ext(base)
	return strings.TrimSuffix(base, ext) + "." + env + ext
}

// Envs lists the environments that have an overlay beside a spec.
func Envs(base string) (known []string) {
	ext := filepath.Ext(base)
	prefix := strings.TrimSuffix(filepath.Base(base), ext) + "."
	for _, name := range new(files).list(filepath.Dir(base)) {
		if rest, ok := strings.CutPrefix(name, prefix); ok && filepath.Ext(rest) == ext {
			known = append(known, strings.TrimSuffix(rest, ext))
		}
	}
	return known
}

func readOverlay(base, env string, limits intent.Limits) (*doc.Node, error) {
	overlay, err := read(Overlay(base, env), limits)
	if !errors.Is(err, os.ErrNotExist) {
		return overlay, err
	}
	fix := "write it, or name no environment"
	if known := Envs(base); known != nil {
		fix = suggest.Fix(env, known)
	}
	return nil, fmt.Errorf("environment %q has no overlay %s; %s", env, Overlay(base, env), fix)
}

// merge lays over on base. Maps merge, rules and guardrails merge by id, and all else is replaced.
// A section that is left empty changes nothing, so that commenting out its lines drops no check.
func merge(base, over *doc.Node, path string) *doc.Node {
	switch byID := path == ".validation.rules" || path == ".guardrails.input" || path == ".guardrails.output"; {
	case over.Kind == jsonv.Null && (base.Kind == jsonv.Object || byID):
		return base
	case base.Kind == jsonv.Object && over.Kind == jsonv.Object:
		return mergeMembers(base, over, path)
	case base.Kind == jsonv.Array && over.Kind == jsonv.Array && byID:
		return mergeEntries(base, over, path)
	}
	return over
}

func mergeMembers(base, over *doc.Node, path string) *doc.Node {
	merged := *base
	merged.Keys, merged.Items = slices.Clone(base.Keys), slices.Clone(base.Items)
	for i, key := range over.Keys {
		item, at := over.Items[i], slices.IndexFunc(merged.Keys, func(k *doc.Node) bool { return k.Text == key.Text })
		switch {
		case at < 0:
			merged.Keys, merged.Items = append(merged.Keys, key), append(merged.Items, item)
		case path == ".models" && item.Kind == jsonv.Null && merged.Items[at].Items == nil: // A local server needs no key.
			merged.Keys, merged.Items = slices.Delete(merged.Keys, at, at+1), slices.Delete(merged.Items, at, at+1)
		default:
			merged.Items[at] = merge(merged.Items[at], item, path+"."+key.Text)
		}
	}
	return &merged
}

func mergeEntries(base, over *doc.Node, path string) *doc.Node {
	merged := *base
	merged.Items = slices.Clone(base.Items)
	for _, item := range over.Items {
		at := slices.IndexFunc(base.Items, func(n *doc.Node) bool {
			return n.Get("id") != nil && item.Get("id") != nil && n.Get("id").Text == item.Get("id").Text
		})
		if at >= 0 && merged.Items[at] == base.Items[at] {
			merged.Items[at] = merge(base.Items[at], item, path+"[]")
		} else { // An id that the overlay repeats is added too, and so is reported.
			merged.Items = append(merged.Items, item)
		}
	}
	return &merged
}
