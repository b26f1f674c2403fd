package modelapi

import (
	"cmp"
	"slices"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A geminiStream holds back calls, and the finish of each candidate that has any. Each of its events is a response in small.
type geminiStream struct {
	// chunk has the latest of each member of an event, but for candidates.
	chunk      jsonv.Value
	candidates []*geminiCandidate
}

type geminiCandidate struct {
	// latest has the latest of each of its members.
	latest jsonv.Value
	parts  []jsonv.Value
	calls  bool
}

func (gemini) newStream() stream { return new(geminiStream) }

func (s *geminiStream) take(chunk, spent jsonv.Value) (pass []jsonv.Value, ended bool, err error) {
	if given(chunk.Get("error")) {
		return []jsonv.Value{without(chunk, "candidates")}, true, ErrRelayed
	}
	s.chunk = overlay(s.chunk, without(chunk, "candidates"))
	passed := edit(chunk, "candidates", func(candidate jsonv.Value) jsonv.Value {
		candidate, bad := s.takeCandidate(candidate)
		err = cmp.Or(err, bad)
		return candidate
	})
	if err != nil || passed != chunk && len(passed.Get("candidates").Items()) == 0 {
		return nil, false, err
	}
	if usage := chunk.Get("usageMetadata"); given(usage) {
		passed = passed.With("usageMetadata", sum(spent, usage))
	}
	return []jsonv.Value{passed}, false, nil
}

// takeCandidate returns what may pass of an event's candidate, if anything may.
func (s *geminiStream) takeCandidate(candidate jsonv.Value) (none jsonv.Value, err error) {
	indexOf := func(v jsonv.Value) string { return cmp.Or(v.Get("index").Text, "0") }
	at := slices.IndexFunc(s.candidates, func(c *geminiCandidate) bool { return indexOf(c.latest) == indexOf(candidate) })
	if at < 0 {
		at, s.candidates = len(s.candidates), append(s.candidates, new(geminiCandidate))
	}
	if at == maxChoices {
		return none, errTooMany
	}
	c := s.candidates[at]
	c.latest = overlay(c.latest, candidate)
	content := edit(candidate.Get("content"), "parts", func(part jsonv.Value) jsonv.Value {
		c.parts = append(c.parts, part)
		it, known := geminiPart(part)
		if !known {
			err = unknownGeminiPart(part)
		}
		c.calls = c.calls || it.Kind == Called
		if it.Kind == Called || c.calls && jsonv.Equal(part, textPart("")) {
			return none
		}
		return part
	})
	switch {
	case !c.calls:
		return candidate, err
	case len(content.Get("parts").Items()) == 0:
		return none, err
	}
	return without(candidate, "finishReason", "finishMessage", "logprobsResult").With("content", content), err
}

func (s *geminiStream) gather() jsonv.Value {
	var candidates []jsonv.Value
	for _, c := range s.candidates {
		if !given(c.latest.Get("finishReason")) {
			return jsonv.Value{}
		}
		candidates = append(candidates, c.latest.With("content", modelContent(c.parts...)))
	}
	if candidates == nil && !given(s.chunk.Get("promptFeedback")) { // A prompt that is blocked has no candidates.
		return jsonv.Value{}
	}
	body := s.chunk.With("candidates", list(candidates...))
	*s = geminiStream{}
	return body
}

func (*geminiStream) finish(a *Answer, delivered jsonv.Value) []jsonv.Value {
	var candidates []jsonv.Value
	for _, c := range a.Choices {
		parts := c.released()
		if c.Note != "" {
			parts = slices.Insert(parts, 0, notePart(c.Note))
		}
		if parts != nil {
			candidates = append(candidates, without(c.whole, "logprobsResult").With("content", modelContent(parts...)))
		}
	}
	if candidates == nil {
		return nil
	}
	return []jsonv.Value{delivered.With("candidates", list(candidates...))}
}

func (*geminiStream) fail(body jsonv.Value) jsonv.Value { return body }
