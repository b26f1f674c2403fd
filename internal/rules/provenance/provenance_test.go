package provenance_test

import (
	"hash/maphash"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/provenance"
)

var seed = maphash.MakeSeed()

func hash(text string) uint64 { return maphash.String(seed, text) }

func unsourced(text string, e *call.Event) (reasons []string, plain bool) {
	var targets []provenance.Target
	plain = true
	for _, d := range provenance.Links(text) {
		targets, plain = append(targets, provenance.Target{Dest: d}), plain && d.Name != ""
	}
	_, sightings := new(provenance.Session).After(provenance.Learn(e, provenance.Reading{Trusted: true}, hash), nil, nil, hash)
	seen := new(provenance.Seen)
	for _, s := range sightings {
		seen.Add(s)
	}
	return new(provenance.Session).Distrust(provenance.Call{Targets: targets}, provenance.Strict, seen, hash), plain
}

// A prompt vouches for each clear link in it, and a tool's echo of its arguments for none.
func FuzzLinks(f *testing.F) {
	f.Add("See https://u@a.test:80/x?y=//b.test, [c.com](www.d.zz) and e@f.test: 中文 é")
	f.Fuzz(func(t *testing.T, text string) {
		if reasons, plain := unsourced(text, &call.Event{Kind: intent.Prompt, Text: text}); plain && reasons != nil && !strings.ContainsAny(text, `\&。．`) {
			t.Errorf("asked for: %v", reasons)
		}
		echo := &call.Event{Kind: intent.Result, Text: text, Args: jsonv.NewArray([]jsonv.Value{jsonv.NewString(text)})}
		if reasons, _ := unsourced(text, echo); reasons == nil && provenance.Links(text) != nil && !strings.ContainsAny(text, `\'"&。．`) {
			t.Error("an echo vouched for its links")
		}
	})
}

func BenchmarkLearn(b *testing.B) {
	for name, unit := range map[string]string{"prose": "The order for eu@a.test is at https://a.test/x, due 2031-05-13. ", "plus": "a+", "links": "a://a)", "dots": "a.b "} {
		e := &call.Event{Kind: intent.Result, Text: strings.Repeat(unit, 1<<20/len(unit))}
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(e.Text)))
			for b.Loop() {
				provenance.Learn(e, provenance.Reading{MoreFormats: true, Links: true}, hash)
			}
		})
	}
}
