package proxy

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/modelapi"
)

// A conversation is what the proxy has told one session.
type conversation struct {
	name string
	// shared says that the client chose the session's name. Otherwise the conversation belongs to one request at a time.
	shared bool

	mu sync.Mutex
	// seen has the steps that have been reported or delivered, by their keys, and the turns that have been delivered by
	// their chains too. With each is how it is shown, or nil for as it is.
	seen map[digest]*shown
	// released has each call that has been delivered, with its record until it has had a result.
	released map[digest]int64
	// setting is that of its latest request.
	setting digest
	// approved has the offers that people have approved.
	approved map[digest]bool
	// size is about the bytes that all of it takes.
	size int
}

func newConversation(name string, shared bool) *conversation {
	return &conversation{name: name, shared: shared, seen: map[digest]*shown{}, released: map[digest]int64{}, approved: map[digest]bool{}}
}

// entrySize is about the bytes of an entry in one of a conversation's maps.
const entrySize = 64

func (c *conversation) see(key digest, as *shown) {
	c.seen[key] = as
	c.size += entrySize + as.size()
}

// A visit is one request in its conversation.
type visit struct {
	*exchange
	*conversation
	request *modelapi.Request
	history *history
	// continued is the answer that the provider has kept, if the request continues one. lost says that the
	// request rests on turns which are not in it, and which its session has not yet been told of.
	continued keptAnswer
	lost      bool
	// ends are the keys by which the conversation is found next, if it is not named.
	ends []digest
}

// arrive finds a request's conversation, or begins one.
func (x *exchange) arrive(request *modelapi.Request) *visit {
	v := &visit{exchange: x, request: request}
	origin, known := x.owner, true
	if id := cmp.Or(request.Previous, request.Conversation); id != "" {
		v.continued, known = x.memory.kept.get(digestOf(x.owner, id))
		origin = digestOf(x.owner, cmp.Or(v.continued.id, id))
	}
	items := slices.Clone(request.Items)
	for i, it := range items {
		if named, ok := x.memory.aliases.get(digestOf(x.owner, it.ID)); it.Kind == modelapi.Reference && ok {
			items[i], items[i].Message = named, it.Message
		}
	}
	v.history, v.lost = newHistory(origin, items, v.continued.calls, request.Format), !known
	if name := cmp.Or(x.chosen, request.Conversation); name != "" {
		v.conversation = x.named(name)
	} else {
		v.follow()
	}
	x.session = v.name
	return v
}

func (x *exchange) named(name string) *conversation {
	key := digestOf(x.owner, "named", name)
	c, found := x.memory.conversations.get(key)
	if !found {
		c = newConversation(name, true)
		x.memory.conversations.put(key, c, 0)
	}
	return c
}

// follow takes over the conversation that has got as far as the request's last turn, or further. No other request
// can then find that, so two that go on from the same point never share a session.
func (v *visit) follow() {
	h, setting := v.history, digestOf(digest{}, v.request.Setting()...)
	callKeys := sync.OnceValue(h.callKeys)
	// A history's chain leaves out the calls' arguments and the setting, which clients may change. Where several
	// conversations have got to one point, as when a server gives all calls the same ids, those tell which this is.
	likeness := func(c *conversation) (n int) {
		for _, key := range callKeys() {
			if _, made := c.released[key]; made {
				n += 2
			}
		}
		if c.setting == setting {
			n++
		}
		return n
	}
	v.ends = []digest{h.end()}
	if h.lastTurn < 0 && v.request.Previous == "" {
		v.ends = nil // Conversations begin alike too often.
	}
	for reached := len(h.steps); reached > h.lastTurn && v.ends != nil; reached-- {
		if c, found := v.memory.conversations.take(h.chainAt(reached), likeness); found {
			v.conversation, c.setting = c, setting
			return
		}
	}
	v.conversation = newConversation("proxy-"+strings.ToLower(rand.Text()), false)
	v.setting, v.lost = setting, v.request.Previous != ""
}

// leave puts the conversation back, as far as it has got. One whose gap could not be reported is dropped, so that the next has one.
func (v *visit) leave() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.shared {
		v.memory.conversations.put(digestOf(v.owner, "named", v.name), v.conversation, v.size)
	} else if v.ends != nil && !v.lost {
		v.memory.conversations.add(v.conversation, v.size, v.ends...)
	}
}

// remember notes the turn that the client is about to be given, for each of the answer's choices.
func (v *visit) remember(reply *modelapi.Reply, answer *modelapi.Answer, records map[*modelapi.Call]int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.ends = nil
	for _, choice := range answer.Choices {
		turn, detour := reply.Turn(choice), reply.Detour(choice)
		end := v.seeTurn(turn)
		v.ends = append(v.ends, end)
		kept := keptAnswer{id: cmp.Or(reply.ID(), rand.Text()), detour: detour}
		v.see(end, nil)
		if detour != nil {
			v.memory.detours.add(detour, detour.Size(), end, digestOf(end, v.name))
		}
		for _, call := range choice.Calls {
			if call.Refusal == "" {
				kept.calls, v.released[callKey(call.Item)] = append(kept.calls, call.Item), records[call]
				v.size += entrySize
				v.noteWritten(call.Args)
			}
		}
		if v.request.Keeps() {
			v.keep(kept, turn)
		}
	}
}

// detourOf returns how a turn went for the model. One that the conversation was itself given never has another's detour,
// which may tell of another user.
func (v *visit) detourOf(s step) (_ *modelapi.Detour, found bool) {
	if !s.isTurn() {
		return nil, false
	}
	if _, own := v.seen[s.chain]; own {
		return v.memory.detours.get(digestOf(s.chain, v.name))
	}
	return v.memory.detours.get(s.chain)
}

// rememberBroken notes the start of a turn whose stream broke. The client may go on from that, or from before it.
func (v *visit) rememberBroken(turn []modelapi.Item) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.ends = append(v.ends, v.seeTurn(turn))
}

// seeTurn returns the history's chain once it has a turn. If it ends in the model's words, those and the turn will be one step.
func (v *visit) seeTurn(turn []modelapi.Item) digest {
	h, before := v.history, len(v.history.steps)
	if before > 0 && h.lastTurn == before-1 {
		turn, before = slices.Concat(h.steps[h.lastTurn].items, turn), h.lastTurn
	}
	key := turnDigest(turn, v.request.Format)
	if key == (digest{}) {
		return h.end()
	}
	v.see(key, nil)
	return digestOf(h.chainAt(before), string(key[:]))
}

// keep notes an answer that a later request may name in place of repeating it.
func (v *visit) keep(kept keptAnswer, turn []modelapi.Item) {
	size := kept.detour.Size()
	for _, it := range turn {
		size += len(it.Args)
		if it.Alias != "" {
			v.memory.aliases.put(digestOf(v.owner, it.Alias), it, len(it.Args)+len(strings.Join(it.Texts(), "")))
		}
	}
	v.memory.kept.put(digestOf(v.owner, cmp.Or(v.request.Conversation, kept.id)), kept, size)
	v.ends = append(v.ends, digestOf(v.owner, kept.id))
}

func callKey(it modelapi.Item) digest {
	return digestOf(digest{}, it.Tool, string(jsonv.Own([]byte(it.Args)).Canonical()))
}

// noteWritten remembers the texts that the model has given a tool, since that may be another agent, whose prompt they
// then are. The user's own words are left out, and so is a lone word that can be no address.
func (v *visit) noteWritten(args string) {
	jsonv.Own([]byte(args)).Rewrite(func(_ []jsonv.Step, text string, isKey bool) string {
		said := func(s step) bool { return s.items[0].Kind == modelapi.Said && slices.Contains(s.texts, text) }
		if !isKey && strings.ContainsAny(strings.TrimSpace(text), " \n@/.") && !slices.ContainsFunc(v.history.steps, said) {
			v.memory.written.put(v.writtenKey(text), struct{}{}, 0)
		}
		return text
	})
}

// writtenKey leaves out the session, which a subagent may not share.
func (x *exchange) writtenKey(text string) digest {
	return digestOf(digest{}, x.gate.User, strings.TrimSpace(text))
}
