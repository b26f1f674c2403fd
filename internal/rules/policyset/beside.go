package policyset

import "slices"

// Without splits items into the version of it among them, if any, and those of other names.
func Without(items []*Item, it *Item) (version *Item, others []*Item) {
	for _, other := range items {
		if other.Kind == it.Kind && other.Name == it.Name {
			version = other
		} else {
			others = append(others, other)
		}
	}
	return version, others
}

// Binds lists the action policies that a guard policy or a connector names.
func (it *Item) Binds() (names []string) {
	if it.Connector != nil {
		return []string{it.Connector.Policy}
	}
	for i := 0; it.Guard != nil && i < len(it.Guard.Tools); i++ {
		for _, b := range it.Guard.Tools[i].Bindings {
			names = append(names, b.Policy)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
