package console

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// An editView is one part of a policy before and after a change. A side is nil if the part is not there.
type editView struct {
	// Was is the part's earlier name, if it has only moved or been renamed.
	Part, Was string
	Old, New  *side
	// Widens is as in a change's evidence, or empty.
	Widens string
}

// A side is JSON laid out as a node is, with what the other side lacks marked.
type side struct {
	Key piece
	// Sort is as in a node. Pieces make up its text.
	Sort     string
	Pieces   []piece
	Children []side
}

type piece struct {
	Text    string
	Changed bool
}

// editsOf shows a part that was removed, and added as it was under another name, as one edit.
func editsOf(edits []intent.Edit) (views []editView) {
	added, removed := map[string]int{}, map[string]int{}
	for _, e := range edits {
		if at, ok := added[e.Old]; ok && e.New == "" {
			views[at] = editView{Part: views[at].Part, Was: e.Part}.with(e.Old, e.Old)
			delete(added, e.Old)
			continue
		}
		if at, ok := removed[e.New]; ok && e.Old == "" {
			views[at] = editView{Part: e.Part, Was: views[at].Part}.with(e.New, e.New)
			delete(removed, e.New)
			continue
		}
		if e.Old == "" {
			added[e.New] = len(views)
		} else if e.New == "" {
			removed[e.Old] = len(views)
		}
		views = append(views, editView{Part: e.Part}.with(e.Old, e.New))
	}
	return views
}

func (e editView) with(oldText, newText string) editView {
	before, after := jsonv.Own([]byte(oldText)), jsonv.Own([]byte(newText))
	if before.Kind != jsonv.Missing {
		e.Old = new(sideOf(before, after))
	}
	if after.Kind != jsonv.Missing {
		e.New = new(sideOf(after, before))
	}
	return e
}

// sideOf marks all of v if other is missing.
func sideOf(v, other jsonv.Value) side {
	switch {
	case v.Kind != jsonv.Array && other.Kind == jsonv.Array: // One item has become a list, or a list one item.
		return sideOf(v, counterparts([]jsonv.Value{v}, other.Items())[0])
	case v.Kind == jsonv.String:
		return side{Sort: "string", Pieces: piecesOf(v.Text, other)}
	case len(v.Items()) == 0:
		return side{Sort: "literal", Pieces: []piece{{string(v.Literal()), !jsonv.Equal(v, other)}}}
	case v.Kind == jsonv.Object:
		return objectSide(v, other)
	}
	others := other.Items()
	if other.Kind != jsonv.Array {
		others = []jsonv.Value{other}
	}
	s := side{Sort: "list"}
	for i, counterpart := range counterparts(v.Items(), others) {
		s.Children = append(s.Children, sideOf(v.Items()[i], counterpart))
	}
	return s
}

// objectSide takes a key that the other side lacks for a new name of one that this side lacks, as when gt becomes lt.
func objectSide(v, other jsonv.Value) side {
	own, others := byKey(v), byKey(other)
	var renamed, candidates []jsonv.Value
	for i, key := range v.Keys() {
		if others[key].Kind == jsonv.Missing {
			renamed = append(renamed, v.Items()[i])
		}
	}
	for i, key := range other.Keys() {
		if own[key].Kind == jsonv.Missing {
			candidates = append(candidates, other.Items()[i])
		}
	}
	s, formerly := side{Sort: "object"}, counterparts(renamed, candidates)
	for i, key := range v.Keys() {
		counterpart, kept := others[key]
		if !kept {
			counterpart, formerly = formerly[0], formerly[1:]
		}
		child := sideOf(v.Items()[i], counterpart)
		child.Key = piece{gaps.Replace(key), !kept}
		s.Children = append(s.Children, child)
	}
	return s
}

func byKey(v jsonv.Value) map[string]jsonv.Value {
	members := map[string]jsonv.Value{}
	for i, key := range v.Keys() {
		members[key] = v.Items()[i]
	}
	return members
}

// counterparts gives each item what to compare it with: an equal, or else the next that has no equal, or else nothing.
// Lists with the same items in another order are compared place by place.
func counterparts(items, others []jsonv.Value) []jsonv.Value {
	own, theirs := canonicals(items), canonicals(others)
	unpaired := map[string]int{}
	for _, text := range theirs {
		unpaired[text]++
	}
	start, end := sharedEnds(own, theirs)
	for _, text := range slices.Concat(own[:start], own[len(own)-end:]) {
		unpaired[text]--
	}
	paired := slices.Clone(items)
	var alone []int
	for i := start; i < len(own)-end; i++ {
		if unpaired[own[i]] > 0 {
			unpaired[own[i]]--
		} else {
			alone, paired[i] = append(alone, i), jsonv.Value{}
		}
	}
	if alone == nil && len(items) == len(others) {
		return others
	}
	for i := start; i < len(theirs)-end && len(alone) > 0; i++ {
		if unpaired[theirs[i]] > 0 {
			unpaired[theirs[i]]--
			paired[alone[0]], alone = others[i], alone[1:]
		}
	}
	return paired
}

func canonicals(items []jsonv.Value) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item.Canonical())
	}
	return texts
}

// sharedEnds counts what two lists have in common at their starts, and then at their ends.
func sharedEnds(a, b []string) (start, end int) {
	shortest := min(len(a), len(b))
	for start < shortest && a[start] == b[start] {
		start++
	}
	for start+end < shortest && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

// token splits an expression or a command into words, operators and single marks.
var token = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)[^\s<>=!&|()\[\],'"]+|[<>=!&|]+|.`) })

// piecesOf marks the words of a text from the first that differs to the last.
func piecesOf(text string, other jsonv.Value) []piece {
	if other.Kind != jsonv.String || text == other.Text || text == "" {
		return []piece{{text, other.Kind != jsonv.String || text != other.Text}}
	}
	tokens := token().FindAllString(text, -1)
	start, end := sharedEnds(tokens, token().FindAllString(other.Text, -1))
	past := len(tokens) - end
	return slices.DeleteFunc([]piece{
		{strings.Join(tokens[:start], ""), false}, {strings.Join(tokens[start:past], ""), true}, {strings.Join(tokens[past:], ""), false},
	}, func(p piece) bool { return p.Text == "" })
}
