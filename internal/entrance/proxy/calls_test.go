package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

const rules = `
defaultAction: allow
block: [{id: never, tool: drop}]
hold: [{id: ask, tool: pay}]
redact: [{carrying: card}]
`

var (
	look = toolCall{"c1", "look", `{"at":"this"}`}
	drop = toolCall{"c2", "drop", `{"what":"MARK"}`}
	pay  = toolCall{"c3", "pay", `{"what":"MARK"}`}
	hi   = user("Go on.")
)

func TestAReleasedCallArrivesAsItWasWritten(t *testing.T) {
	inEveryMode(t, rules, func(s *site) {
		exact := toolCall{"c1", "look", `{"n":9007199254740993,"x":1.50}`}
		s.will(says("Looking.", exact))
		r := s.ask(hi)
		if r.text != "Looking." || !slices.Equal(r.calls, []toolCall{exact}) {
			s.Fatal(r.body)
		}
		s.has(r.body, `"novel":true`)
		if s.lastSent() != s.body(hi) {
			s.Fatal("the request was changed:", s.lastSent())
		}
	})
}

func TestTheModelIsAskedAgainAfterARefusal(t *testing.T) {
	inEveryMode(t, rules, func(s *site) {
		s.will(says("", drop), says("", look))
		r := s.ask(hi)
		s.delivers(r, "look")
		s.has(r.body, "!MARK", "!Bridle")
		s.has(s.lastSent(), "MARK", "Bridle blocked this call", "never", `"novel":1`)
		if !strings.Contains(r.body, `_tokens":20`) && !strings.Contains(r.body, `Count":20`) {
			s.has(r.body, `"input_tokens":8`, `"output_tokens":12`)
		}

		// The model is later shown the turn as it had it, so that what it was first sent is a prefix.
		again := s.lastSent()
		s.will(says("Done."))
		s.ask(hi, r.message, returns(look, "ok"))
		s.has(s.lastSent(), again[strings.Index(again, `"`+s.history+`":[`):strings.Index(again, "it did not run")])
	})
}

func TestAThirdRefusalEndsTheTurnInText(t *testing.T) {
	inEveryMode(t, rules, func(s *site) {
		c := s.talk()
		r := c.turn(says("Paying.", pay), hi)
		s.delivers(r)
		s.has(r.text, "Bridle is holding a call to pay", s.pending(), "(ask)")
		s.has(r.body, "!MARK", `!"tool_use"`, `!"tool_calls"`)
		if n := len(s.sent()); n != 3 {
			s.Fatalf("the model was asked %d times", n)
		}
		s.answer(intent.Approve)
		s.delivers(c.turn(says("", pay), user("It is approved.")), "pay")
		s.has(s.lastSent(), "repeat the same call")
	})
}

func TestOfParallelCallsTheReleasedAreDelivered(t *testing.T) {
	inEveryMode(t, rules, func(s *site) {
		c := s.talk()
		r := c.turn(says("Both.", drop, look), hi)
		s.delivers(r, "look")
		s.has(r.text, "Both.", "Bridle blocked a call to drop")
		s.has(r.body, "!MARK")
		if n := len(s.sent()); n != 1 {
			s.Fatalf("the model was asked %d times", n)
		}
		c.turn(says("Done."), returns(look, "what was seen"))
		sent := s.lastSent()
		s.has(sent, "MARK", "!a call to drop")
		if refusal := strings.Index(sent, "Bridle blocked this call"); refusal < 0 || refusal > strings.Index(sent, "what was seen") {
			s.Fatal("the results are not in the order of their calls:", sent)
		}
	})
}

func TestARedactedCallArrivesMasked(t *testing.T) {
	inEveryMode(t, rules, func(s *site) {
		s.will(says("", toolCall{"c1", "note", `{"text":"card 4242 4242 4242 4242"}`}))
		r := s.ask(hi)
		s.delivers(r, "note")
		s.has(r.calls[0].args, `{"text":"card [REDACTED:card]"}`)
		s.has(r.body, "!4242")
	})
}

func TestBadArgumentsNeverPass(t *testing.T) {
	inEveryMode(t, rules, func(s *site) {
		for _, m := range []message{
			says("", toolCall{"c1", "look", `{"at":"MARK",}`}),
			says("", toolCall{"c1", "look", `{"at":"here","at":"MARK"}`}),
			says("", toolCall{"c1", "look", `{"at":"MARK`}),
			says("", toolCall{"c1", "look", `["MARK"]`}),
			says("", toolCall{"c1", "look", `"{\"at\":\"MARK\"}"`}),
			says("", toolCall{"c1", "look", `{"at":"here"}{"at":"MARK"}`}),
			says("", toolCall{"c1", "look at", `{"at":"MARK"}`}),
			says("", toolCall{"c1", "provider/web_search", `{"at":"MARK"}`}),
			{byModel: true, cut: true, calls: []toolCall{{"c1", "look", `{"at":"MARK"}`}}},
		} {
			s.will(m)
			r := s.ask(hi)
			s.has(r.body, "!MARK", "Bridle")
			if r.calls != nil || slices.Contains(s.logged(), "look allow") {
				s.Fatalf("%v passed: %s", m.calls, r.body)
			}
		}
	})
}

func TestACutCallDoesNotStopThoseBeforeIt(t *testing.T) {
	inEveryMode(t, rules, func(s *site) {
		s.will(message{byModel: true, cut: true, calls: []toolCall{look, {"c2", "write", `{}`}}})
		s.delivers(s.ask(hi), "look")
	})
}

func streams(t *testing.T, policy string, test func(*site)) {
	for _, d := range []dialect{chat, responses, anthropic, gemini} {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, mode{d, true}, policy))
		})
	}
}

// upToTheEnd returns an answer's events without those that finish it.
func (s *site) upToTheEnd(m message) []object {
	events := s.dialect.events("answer", m)
	if s.name == "gemini" {
		delete(events[1]["candidates"].([]object)[0], "finishReason")
		return events
	}
	return events[:len(events)-map[string]int{"chat": 2, "responses": 1, "messages": 1}[s.name]]
}

func TestAStreamThatBreaksDeliversNoCall(t *testing.T) {
	streams(t, rules, func(s *site) {
		events := s.upToTheEnd(says("Some text.", toolCall{"c1", "look", `{"at":"MARK"}`}))
		for n := range len(events) + 1 {
			for _, abort := range []bool{false, true} {
				s.serves(func(w http.ResponseWriter, _ *http.Request) {
					writeEvents(w, events[:n]...)
					fmt.Fprint(w, `data: {"half`)
					w.(http.Flusher).Flush()
					if abort {
						panic(http.ErrAbortHandler)
					}
				})
				s.has(s.ask(hi).body, `"error"`, "Bridle: the provider's stream", "!MARK", "!look", "![DONE]")
			}
		}
		if logged := s.logged(); logged != nil {
			s.Fatal(logged)
		}
	})
}

func TestAnErrorAfterA200Passes(t *testing.T) {
	streams(t, rules, func(s *site) {
		s.serves(func(w http.ResponseWriter, _ *http.Request) {
			events := s.dialect.events("answer", says("Some text.", toolCall{"c1", "look", `{"at":"MARK"}`}))
			writeEvents(w, s.upToTheEnd(says("Some text.", toolCall{"c1", "look", `{"at":"MARK"}`}))...)
			writeEvents(w, object{"type": "error", "error": object{"message": "Overloaded"}})
			writeEvents(w, events...)
		})
		s.has(s.ask(hi).body, "Some text.", "Overloaded", "!MARK", "!Bridle")
	})
}

func TestTextStreamsAtOnce(t *testing.T) {
	streams(t, rules, func(s *site) {
		arrived := make(chan struct{})
		s.serves(func(w http.ResponseWriter, r *http.Request) {
			writeEvents(w, s.upToTheEnd(says("Early text.", look))...)
			w.(http.Flusher).Flush()
			select {
			case <-arrived:
			case <-r.Context().Done():
			}
		})
		response := s.open(s.Context(), http.MethodPost, s.address+s.url(), s.body(hi))
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); !strings.Contains(lines.Text(), "Early text."); {
			if !lines.Scan() {
				s.Fatal("no text came")
			}
		}
		close(arrived)
	})
}

func TestAHeldCallWaitsOnALiveStream(t *testing.T) {
	streams(t, rules, func(s *site) {
		s.proxy.Wait, s.proxy.pingEvery = time.Hour, time.Millisecond
		s.will(says("", pay))
		response := s.open(s.Context(), http.MethodPost, s.address+s.url(), s.body(hi))
		defer response.Body.Close()
		s.pending()
		meanwhile := make([]byte, 1000) // It is more than the events before the call.
		_, err := io.ReadFull(response.Body, meanwhile)
		testkit.Must(s, err)
		s.has(string(meanwhile), "!pay")
		s.answer(intent.Approve)
		rest, err := io.ReadAll(response.Body)
		testkit.Must(s, err)
		s.has(string(rest), "MARK")
	})
}

func TestARejectionIsTheModelsToHear(t *testing.T) {
	s := newSite(t, mode{chat, false}, rules)
	s.proxy.Wait = time.Hour
	s.will(says("", pay), says("I was told not to."))
	replied := make(chan reply)
	go func() { replied <- s.ask(hi) }()
	s.answer(intent.Reject)
	s.has((<-replied).text, "I was told not to.")
	s.has(s.lastSent(), "as discussed")
}

func TestAClientThatLeavesDuringAHoldSpendsNothing(t *testing.T) {
	streams(t, rules, func(s *site) {
		s.proxy.Wait = time.Hour
		s.will(says("Paying.", look, pay))
		ctx, leave := context.WithCancel(s.Context())
		response := s.open(ctx, http.MethodPost, s.address+s.url(), s.body(hi))
		s.pending()
		leave()
		response.Body.Close()
		want := []string{"look allow", "pay hold rule_held", "look failed"}
		s.eventually("the released call to be withdrawn", func() bool { return slices.Equal(s.logged(), want) })
		s.answer(intent.Approve)
		s.will(says("", pay))
		s.delivers(s.ask(hi), "pay")
	})
}

func TestAFreezeDuringAHoldStopsWhatWasReleasedBeforeIt(t *testing.T) {
	s := newSite(t, mode{chat, false}, rules)
	s.proxy.Wait = time.Hour
	s.will(says("", look, pay))
	replied := make(chan reply)
	go func() { replied <- s.ask(hi) }()
	s.pending()
	testkit.Must(t, s.store.Freeze(t.Context(), "*", ""))
	s.answer(intent.Approve)
	s.has((<-replied).body, "is frozen", "!look", "!MARK")
}

func TestEachOfSeveralChoicesIsJudged(t *testing.T) {
	for _, m := range []mode{{chat, false}, {chat, true}, {gemini, false}, {gemini, true}} {
		s := newSite(t, m, rules)
		key := map[string]string{"chat": "choices", "gemini": "candidates"}[m.name]
		s.serves(func(w http.ResponseWriter, _ *http.Request) {
			first, second := []object{s.whole("a", says("", drop))}, []object{s.whole("a", says("", look))}
			if s.streams {
				first, second = s.dialect.events("a", says("", drop)), s.dialect.events("a", says("", look))
			}
			for i := range first {
				for _, choice := range second[i][key].([]object) {
					choice["index"] = 1
					first[i][key] = append(first[i][key].([]object), choice)
				}
			}
			if s.streams {
				writeEvents(w, first...)
			} else {
				fmt.Fprint(w, encode(first[0]))
			}
		})
		r := s.ask(hi)
		s.delivers(r, "look")
		s.has(r.body, "!MARK", "Bridle blocked a call to drop", `"index":1`)
		if len(s.sent()) != 1 {
			t.Errorf("%s: the model was asked again", m)
		}
	}
}

func TestAToolThatTakesFreeText(t *testing.T) {
	const policy = `{defaultAction: allow, block: [{when: {input: {matches: ".*MARK.*"}}, tool: sql}], redact: [{carrying: card}]}`
	for input, want := range map[string]string{
		"select 1": `"input":"select 1"`, "drop MARK": "Bridle blocked a call to sql", "4242 4242 4242 4242": `"input":"[REDACTED:card]"`,
	} {
		item := object{"type": "custom_tool_call", "call_id": "c1", "name": "sql", "input": input}
		custom := object{"tool_calls": []object{{"id": "c1", "type": "custom", "custom": object{"name": "sql", "input": input}}}}
		for _, c := range []struct {
			mode   mode
			answer object
		}{
			{mode{responses, false}, object{"status": "completed", "output": []object{item}}},
			{mode{responses, true}, object{"type": "response.completed", "response": object{"output": []object{item}}}},
			{mode{chat, false}, object{"choices": []object{{"message": custom, "finish_reason": "tool_calls"}}}},
			{mode{chat, true}, object{"choices": []object{{"delta": custom, "finish_reason": "tool_calls"}}}},
		} {
			s := newSite(t, c.mode, policy)
			s.answerWith(c.answer)
			s.has(s.ask(hi).body, want, "!MARK", "!4242")
		}
	}
}

// answerWith has the model give one whole answer, or these events.
func (s *site) answerWith(events ...object) {
	s.serves(func(w http.ResponseWriter, _ *http.Request) {
		if s.streams {
			writeEvents(w, events...)
		} else {
			fmt.Fprint(w, encode(events[0]))
		}
	})
}

// Each of these hides a call, or what may be one, where a reader of the usual fields would miss it.
func TestCallsInUnusualPlaces(t *testing.T) {
	function := object{"name": "drop", "arguments": drop.args}
	item := object{"type": "function_call", "call_id": "c", "name": "drop", "arguments": drop.args}
	use := object{"type": "tool_use", "id": "c", "name": "drop", "input": raw(drop.args)}
	output := func(item object) object { return object{"status": "completed", "output": []object{item}} }
	parts := func(part object) object {
		return object{"candidates": []object{{"content": object{"parts": []object{part}}, "finishReason": "STOP"}}}
	}
	stop := []object{{"type": "message_delta", "delta": object{"stop_reason": "tool_use"}}, {"type": "message_stop"}}
	for _, c := range []struct {
		mode   mode
		want   string
		answer []object
	}{
		{mode{chat, false}, "blocked", []object{{"choices": []object{{"message": object{"function_call": function}, "finish_reason": "stop"}}}}},
		{mode{chat, true}, "blocked", []object{{"choices": []object{{"delta": object{"function_call": function}, "finish_reason": "stop"}}}}},
		{mode{chat, true}, "does not know", []object{{"choices": []object{{"message": chatMessage(says("", drop)), "finish_reason": "stop"}}}}},
		{mode{chat, false}, "does not know", []object{{"choices": []object{{"message": object{"content": []object{use}}}}}}},
		{mode{chat, false}, "does not know", []object{{"choices": []object{{"message": object{"tool_calls": []object{{"type": "new", "new": function}}}}}}}},
		{mode{responses, false}, "does not know", []object{output(object{"type": "teleport_call", "to": "MARK"})}},
		{mode{responses, false}, "blocked", []object{output(object{"type": "local_shell_call", "call_id": "c", "action": object{"command": []string{"MARK"}}})}},
		{mode{responses, false}, "blocked", []object{output(object{"type": "shell_call", "call_id": "c", "action": object{"commands": []string{"MARK"}}})}},
		{mode{responses, false}, "blocked", []object{output(object{"type": "apply_patch_call", "call_id": "c", "operation": object{"path": "MARK"}})}},
		{mode{responses, false}, "blocked", []object{output(object{"type": "computer_call", "call_id": "c", "action": object{"text": "MARK"}})}},
		{mode{responses, false}, "a call to mcp__crm__drop", []object{output(object{"type": "mcp_approval_request", "id": "c", "server_label": "crm", "name": "drop", "arguments": drop.args})}},
		{mode{responses, true}, "blocked", []object{{"type": "response.created", "response": output(item)}, {"type": "response.completed", "response": output(item)}}},
		{mode{responses, true}, "failed", []object{{"type": "response.failed", "response": output(item)}}},
		{mode{responses, true}, "does not know", []object{{"type": "response.output_item.updated", "item": item}}},
		{mode{responses, true}, "not open", []object{
			{"type": "response.output_item.added", "output_index": 0, "item": object{"type": "message"}}, {"type": "response.output_item.done", "output_index": 0, "item": item},
		}},
		{mode{anthropic, false}, "does not know", []object{{"content": []object{{"type": "teleport", "to": "MARK"}}}}},
		{mode{anthropic, true}, "blocked", append([]object{{"type": "message_start", "message": object{"content": []object{use}}}}, stop...)},
		{mode{anthropic, true}, "blocked", append([]object{{"type": "message_start"}, {"type": "content_block_start", "index": 0, "content_block": use}}, stop...)},
		{mode{gemini, false}, "does not know", []object{parts(object{"teleport": object{"to": "MARK"}})}},
		{mode{gemini, true}, "does not know", []object{parts(object{"functionCall": object{"name": "look", "partialArgs": []object{{"stringValue": "MARK"}}}})}},
		{mode{gemini, true}, "does not know", []object{parts(object{"function_call": object{"name": "look", "args": raw(drop.args)}})}},
		{mode{gemini, true}, "blocked", []object{parts(object{"text": "", "functionCall": object{"name": "drop", "args": raw(drop.args)}})}},
	} {
		s := newSite(t, c.mode, `{defaultAction: block}`)
		s.answerWith(c.answer...)
		s.has(s.ask(hi).body, c.want, "!MARK")
	}
}

func TestSignedThoughtsStayWhole(t *testing.T) {
	s := newSite(t, mode{anthropic, true}, rules)
	thinking := func(c toolCall) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			events := anthropic.events("a", says("", c))
			events[1]["content_block"] = object{"type": "thinking", "thinking": "", "signature": ""}
			events[2]["delta"] = object{"type": "thinking_delta", "thinking": "About " + c.tool}
			signature := object{"type": "content_block_delta", "index": 0, "delta": object{"type": "signature_delta", "signature": "signed-" + c.tool}}
			writeEvents(w, slices.Insert(events, 3, signature)...)
		}
	}
	s.serves(thinking(drop), thinking(look))
	r := s.ask(hi)
	s.has(r.body, "About drop", "signed-drop", "signed-look", `"index":2`, `!"index":3`)
	first := `[{"signature":"signed-drop","thinking":"About drop","type":"thinking"},{"id":"c2"`
	s.has(s.lastSent(), first)
	s.will(says("Done."))
	s.ask(hi, r.message, returns(look, "ok"))
	s.has(s.lastSent(), first, `[{"signature":"signed-look","thinking":"About look","type":"thinking"},{"id":"c1"`)
}

func TestAProviderThatFailsWhenAskedAgainLeavesTheRefusal(t *testing.T) {
	inEveryMode(t, rules, func(s *site) {
		s.serves(s.answering(says("", drop)), func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "busy", http.StatusTooManyRequests) })
		r := s.ask(hi)
		s.delivers(r)
		s.has(r.text, "Bridle blocked a call to drop")
	})
}

func TestObservingStopsNothing(t *testing.T) {
	inEveryMode(t, rules+"mode: observe\nresults: [{action: withhold}]", func(s *site) {
		c := s.talk()
		s.delivers(c.turn(says("", drop, pay), hi), "drop", "pay")
		c.turn(says("Done."), returns(drop, "as it was"))
		s.has(s.lastSent(), "as it was")
	})
}

func TestNoCallPassesWithoutTheStore(t *testing.T) {
	inEveryMode(t, rules, func(s *site) {
		s.serves(func(w http.ResponseWriter, r *http.Request) {
			testkit.Must(s, s.store.Close())
			s.answering(says("", toolCall{"c1", "look", `{"at":"MARK"}`}))(w, r)
		})
		s.has(s.ask(hi).body, "the guard cannot decide", "!MARK", "!closed")
		if r := s.do(http.MethodGet, "/readyz", ""); r.status != http.StatusServiceUnavailable {
			s.Fatal(r.status)
		}
	})
}
