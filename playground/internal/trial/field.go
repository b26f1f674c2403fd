package trial

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
)

// A Field is a text in which something was found.
type Field struct {
	Name string `json:"name"`
	// IsKey says that the text is the field's name, and not its value.
	IsKey bool    `json:"isKey"`
	Kinds []Kind  `json:"kinds"`
	Text  []Piece `json:"text"`
	// More counts the findings that are not marked.
	More int `json:"more"`
}

// A Kind is a sort of finding.
type Kind struct {
	Category string `json:"category"`
	Name     string `json:"name"`
}

// A Piece is a run of text. The page gets these and no offsets, which count bytes where it does not.
type Piece struct {
	Text string `json:"text"`
	// Category is that of the innermost finding over the text, or empty.
	Category string `json:"category"`
	// Gap says that a long run's middle is left out after Text.
	Gap bool `json:"gap"`
}

// margin is how many bytes are kept at each end of a long run.
const margin = 160

func (r *Report) mark(hits []call.Hit) {
	for _, hit := range hits {
		switch {
		case len(hit.Findings) == 0:
		case len(r.Fields) == maxItems:
			r.MoreFields++
		default:
			r.Fields = append(r.Fields, fieldOf(hit))
		}
	}
}

func fieldOf(hit call.Hit) Field {
	marked := hit.Findings[:min(len(hit.Findings), maxItems)]
	f := Field{Name: textio.Visible(hit.Field()), IsKey: hit.IsKey, Text: pieces(hit.Text, marked), More: len(hit.Findings) - len(marked)}
	for _, found := range hit.Findings {
		if kind := (Kind{found.Category, found.Kind}); !slices.Contains(f.Kinds, kind) {
			f.Kinds = append(f.Kinds, kind)
		}
	}
	return f
}

// pieces cuts text at both ends of every finding. They are in order of their start, and may overlap.
func pieces(text string, findings []intent.Finding) (all []Piece) {
	cuts := []int{len(text)}
	for _, f := range findings {
		cuts = append(cuts, f.Start, f.End)
	}
	slices.Sort(cuts)
	start := 0
	for _, end := range cuts {
		category, run := "", text[start:end]
		for _, f := range findings {
			if f.Start <= start && end <= f.End {
				category = f.Category
			}
		}
		if len(run) > 3*margin {
			all = append(all, Piece{visibleLines(strings.ToValidUTF8(run[:margin], "")), category, true})
			run = strings.ToValidUTF8(run[len(run)-margin:], "")
		}
		if start = end; run != "" {
			all = append(all, Piece{visibleLines(run), category, false})
		}
	}
	return all
}
