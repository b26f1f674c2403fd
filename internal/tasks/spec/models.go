package spec

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/modelapi"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/tasks/model"
)

// provider reads the settings of the provider that is named. An overlay may leave another's behind.
func (l *loader) provider(n *doc.Node) {
	l.models = new(doc.Node)
	if !l.Object(n, "models", "provider", "default", "aliases", "prices", "rules", "replies",
		"base_url", "api_key_env", "timeout", "max_retries", "max_output_tokens", "token_limit_field", "schema_mode") {
		return
	}
	l.Require(n, "provider")
	l.models = n
	for key, name := range l.Members(n.Get("aliases"), "aliases") {
		l.Text(name, "the model of alias "+key.Text)
	}
	for _, price := range l.Members(n.Get("prices"), "prices") {
		if l.Object(price, "a price", "input_per_mtok", "output_per_mtok") {
			l.Require(price, "input_per_mtok", "output_per_mtok")
			l.Amount(price.Get("input_per_mtok"), "input_per_mtok")
			l.Amount(price.Get("output_per_mtok"), "output_per_mtok")
		}
	}
	l.spec.Default = l.model(n.Get("default"), "default")
	switch name := l.OneOf(n.Get("provider"), "provider", Providers...); name {
	case "":
	case "scripted":
		l.spec.Provider = l.script(n)
	default:
		l.spec.Provider = l.service(n, name)
	}
}

// Providers lists the names that a spec may give its own.
var Providers = []string{"openai.chat", "openai.responses", "anthropic.messages", "google.gemini", "scripted"}

var formats = map[string]modelapi.Format{
	"openai.chat": modelapi.Chat, "openai.responses": modelapi.Responses,
	"anthropic.messages": modelapi.Messages, "google.gemini": modelapi.Gemini,
}

// model resolves an alias. A price may be under the alias or the name.
func (l *loader) model(n *doc.Node, key string) Model {
	alias, all := l.Text(n, key), l.models.Value()
	m := Model{Name: cmp.Or(all.Get("aliases").Get(alias).Text, alias)}
	price := cmp.Or(all.Get("prices").Get(m.Name), all.Get("prices").Get(alias))
	// Any name may be a model's own, but one with no version or price that is nearly an alias is a typo.
	aliases := all.Get("aliases")
	if m.Name == alias && price.Kind == jsonv.Missing && !strings.ContainsAny(alias, "0123456789") &&
		suggest.Slip(alias, aliases.Keys()) != "" && !slices.Contains(aliases.Items(), jsonv.NewString(alias)) {
		l.Unknown(n, "model", aliases.Keys())
	}
	if in, out := price.Get("input_per_mtok"), price.Get("output_per_mtok"); in.Kind == jsonv.Number && out.Kind == jsonv.Number {
		million := big.NewRat(1e6, 1)
		m.InputPrice, m.OutputPrice = new(big.Rat).Quo(in.Rat(), million), new(big.Rat).Quo(out.Rat(), million)
	}
	return m
}

// duration reads seconds, or a length of time such as 30s.
func (l *loader) duration(n *doc.Node, name string) *time.Duration {
	text := l.Label(n, name)
	if text == "" {
		return nil
	}
	if n.Kind == jsonv.Number {
		text += "s"
	}
	d := textio.Duration(text)
	if d < 0 {
		l.Fail(n, name+" must be a length of time, such as 30s or 2m")
	}
	return &d
}

func (l *loader) service(n *doc.Node, provider string) *model.Service {
	l.Require(n, "base_url")
	mode := l.OneOf(n.Get("schema_mode"), "schema_mode", "json_schema", "json_object", "prompt")
	o := &model.Service{
		Format: formats[provider], SchemaMode: modelapi.SchemaMode(mode),
		BaseURL: l.Text(n.Get("base_url"), "base_url"), KeyEnv: l.Text(n.Get("api_key_env"), "api_key_env"),
		Timeout:         *cmp.Or(l.duration(n.Get("timeout"), "timeout"), new(2*time.Minute)),
		Retries:         l.Int(n.Get("max_retries"), "max_retries", 0, 10, 2),
		MaxOutputTokens: l.Int(n.Get("max_output_tokens"), "max_output_tokens", 1, math.MaxInt32, 0),
		TokenField:      l.OneOf(n.Get("token_limit_field"), "token_limit_field", "max_completion_tokens", "max_tokens"),
	}
	if u, err := url.Parse(o.BaseURL); o.BaseURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		l.Fail(n.Get("base_url"), "base_url must start with https:// or http://")
	}
	if strings.Trim(o.KeyEnv, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" || call.Label(o.KeyEnv) != o.KeyEnv {
		l.Fail(n.Get("api_key_env"), "api_key_env is the name of a variable, in capitals, and not the key itself")
	}
	if o.Timeout == 0 {
		l.Fail(n.Get("timeout"), "timeout must be more than 0")
	}
	// A script beside a live provider is a mistake, unless the script is the spec's and an overlay chose the provider.
	for _, key := range []string{"rules", "replies"} {
		if script := n.Get(key); script != nil && (script.File != l.Path || n.Get("provider").File == l.Path) {
			l.Fail(script, key+" are for a scripted model, and the provider is "+provider+"; add provider: scripted")
		}
	}
	return o
}

func (l *loader) script(n *doc.Node) *model.Scripted {
	s := new(model.Scripted)
	for _, item := range l.List(n.Get("rules"), "rules") {
		if !l.Object(item, "a scripted rule", "contains", "matches", "times", "reply") {
			continue
		}
		l.Require(item, "reply")
		rule := model.ScriptRule{Contains: l.Text(item.Get("contains"), "contains"), Reply: l.reply(item.Get("reply"))}
		rule.Times = l.Int(item.Get("times"), "times", 0, math.MaxInt32, -1)
		if pattern := l.Text(item.Get("matches"), "matches"); pattern != "" {
			var err error
			if rule.Matches, err = l.patterns.Compile(pattern); err != nil {
				l.Fail(item.Get("matches"), err.Error())
			}
		}
		s.Rules = append(s.Rules, rule)
	}
	for _, item := range l.List(n.Get("replies"), "replies") {
		s.Replies = append(s.Replies, l.reply(item))
	}
	if s.Rules == nil && s.Replies == nil {
		l.Fail(n.Get("provider"), "a scripted model needs replies or rules")
	}
	return s
}

func (l *loader) reply(n *doc.Node) (r model.ScriptReply) {
	if !l.Object(n, "a reply", "output", "text", "refusal", "fail", "usage", "finish_reason") {
		return r
	}
	forms := slices.DeleteFunc([]string{"output", "text", "refusal", "fail"}, func(key string) bool { return n.Get(key) == nil })
	if len(forms) != 1 {
		l.Fail(n, fmt.Sprintf("a reply has exactly one of output, text, refusal and fail, not %d", len(forms)))
	}
	if output := n.Get("output"); output != nil && output.Kind != jsonv.String {
		r.Text = string(output.Value().Literal())
	} else if text := cmp.Or(output, n.Get("text")); l.Is(text, "text", jsonv.String) {
		r.Text = text.Text
	}
	finish := l.OneOf(n.Get("finish_reason"), "finish_reason", "stop", "length", "content_filter", "tool_calls")
	r.Refused = l.Text(n.Get("refusal"), "refusal") != "" || finish == "content_filter"
	r.Truncated = finish == "length"
	r.Fail = l.Label(n.Get("fail"), "fail")
	if usage := n.Get("usage"); l.Object(usage, "usage", "input_tokens", "output_tokens") {
		r.Usage = &model.Usage{
			Input:  int64(l.Int(usage.Get("input_tokens"), "input_tokens", 0, math.MaxInt32, 0)),
			Output: int64(l.Int(usage.Get("output_tokens"), "output_tokens", 0, math.MaxInt32, 0)),
		}
	}
	return r
}
