// Package modelapi knows the wire formats of model providers: what a request's history holds, and which parts of
// an answer are tool calls. It judges nothing and does no I/O. Whatever it does not need to change stays as it was written.
package modelapi

import (
	"regexp"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A Format is one provider's API.
type Format interface {
	// Error returns the body of an error with an HTTP status, as the format's clients read one.
	Error(status int, code, message string) jsonv.Value

	names() names
	// read finds the items of a request's messages, and the rest of its fields.
	read(*Request) error
	// offers is as Request.Withdraw, for a body.
	offers(body jsonv.Value, keep func(Offer) bool) jsonv.Value

	// choices reads a whole answer.
	choices(body jsonv.Value) ([]*Choice, error)
	// withArgs returns a call with other arguments, or the zero Value if it cannot have those.
	withArgs(call, args jsonv.Value) jsonv.Value
	// deliver returns an answer's body with each choice's note, and without its refused calls.
	deliver(*Answer) jsonv.Value
	newStream() stream

	// turn returns the messages that put a choice in a history, and say the one that puts a text there as the model's.
	turn(*Choice) []jsonv.Value
	say(text string) jsonv.Value
	// refuse returns messages with the results of a turn's refused calls added at their start.
	refuse(calls []*Call, messages []jsonv.Value) []jsonv.Value
}

// names are a format's words for the same things.
type names struct {
	history, usage, id string
	// previous is the path to the id of the answer that a request continues.
	previous []string
	// total is the count of all tokens, and parts the counts that add up to it.
	total string
	parts []string
	// namesEvents says that each event of a stream has its type as its name.
	namesEvents bool
}

// The formats.
var (
	Chat      Format = chat{}
	Responses Format = responses{}
	Messages  Format = messages{}
	Gemini    Format = gemini{}
)

// A Job is what a path is for.
type Job uint8

// The jobs.
const (
	Generate Job = iota + 1
	// Count has a history's tokens counted.
	Count
	Embed
	List
)

// prefix is what providers and their resellers put before a path.
const prefix = `^(/(v\d\w*|api|openai|anthropic|(deployments|projects|locations|publishers)/[\w-][\w.-]*))*`

// modelName cannot be . or .., which would lead to another path.
const modelName = `/(models|tunedModels)/[\w-][\w.@-]*`

// A Route is a path that a model's provider serves.
type Route struct {
	Format Format
	Job    Job
	// Streams says that the path itself asks for a stream.
	Streams bool
}

var routes = []struct {
	Route
	pattern string
}{
	{Route{Chat, Generate, false}, `POST /chat/completions`},
	{Route{Responses, Generate, false}, `POST /responses`},
	{Route{Messages, Generate, false}, `POST /messages`},
	{Route{Gemini, Generate, false}, `POST ` + modelName + `:generateContent`},
	{Route{Gemini, Generate, true}, `POST ` + modelName + `:streamGenerateContent`},
	{Route{Responses, Count, false}, `POST /responses/input_tokens`},
	{Route{Messages, Count, false}, `POST /messages/count_tokens`},
	{Route{Gemini, Count, false}, `POST ` + modelName + `:countTokens`},
	{Route{Chat, Embed, false}, `POST /embeddings`},
	{Route{Gemini, Embed, false}, `POST ` + modelName + `:(embedContent|batchEmbedContents)`},
	{Route{Chat, List, false}, `GET /models(/[\w-][\w.:@-]*){0,2}`},
}

// Router returns a function that finds the route of a method and a path. A hook must not pay for compiling the patterns.
func Router() func(method, path string) (Route, bool) {
	patterns := make([]*regexp.Regexp, len(routes))
	for i, r := range routes {
		_, path, _ := strings.Cut(r.pattern, " ")
		patterns[i] = regexp.MustCompile(prefix + path + `$`)
	}
	return func(method, path string) (Route, bool) {
		for i, r := range routes {
			if strings.HasPrefix(r.pattern, method+" ") && patterns[i].MatchString(path) {
				return r.Route, true
			}
		}
		return Route{Format: Chat}, false
	}
}
