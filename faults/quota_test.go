package faults

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

// post sends a body to any server, and returns the status and the answer.
func (s *site) post(key, path, body string) (int, string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.pick().url+path, strings.NewReader(body))
	testkit.Must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	testkit.Must(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	testkit.Must(s.t, err)
	return response.StatusCode, string(answer)
}

func (s *site) wantAnswer(key, path, body, want string) {
	s.t.Helper()
	if status, answer := s.post(key, path, body); !strings.Contains(fmt.Sprint(status, " ", answer), want) {
		s.t.Fatalf("%s %.100s: got %d %.500s, want %s", path, body, status, answer, want)
	}
}

// bytesStored is the size of a SQLite store's database, once no process has it open.
func (s *site) bytesStored() int64 {
	s.run("audit", "verify")
	info, err := os.Stat(filepath.Join(s.dir, "store", "bridle.db"))
	testkit.Must(s.t, err)
	return info.Size()
}

func TestAFrozenKeyStoresLittle(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	s.run("freeze", "bot")
	up, calls := s.start(0), times(5, 25)
	for range calls {
		if d, err := up.agent.Guard(t.Context(), bulky("read", 4_000_000)); d.Code != intent.CodeFrozen || d.Record == 0 {
			t.Fatalf("got %+v, %v", d, err)
		}
	}
	s.kill(0)
	if size := s.bytesStored(); size > 9<<20 {
		t.Errorf("%d blocked calls left %d bytes", calls, size)
	}
	if last := s.records("--type", "decision")[calls-1]; last.Omitted < 4_000_000 || last.Call != "" {
		t.Errorf("the last is %s", last.Raw)
	}
	if status := string(s.run("status")); !strings.Contains(status, "bot has reached") || !strings.Contains(status, "--max-blocked-bytes") {
		t.Errorf("status says %s", status)
	}
}

const rememberingPolicy = `
provenance: balanced
remember: {orders: {from: lookup, key: result.id, keep: {note: result.note}}}
results: [{tool: history, carrying: card, action: redact}]
allow: [{tool: [read, lookup]}, {tool: refund, when: "seen.orders[args.id].note != ''"}]
hold: [{tool: pay}]
block: [{tool: mail, after: read}]
budgets: {each: {tool: read, limit: 5, per: day, by: user}, talk: {of: tokens, limit: 1000, per: day, by: user}}
`

// A way is a request by which a key makes the store grow. N in its body is a number that differs each time, and BULK is 20 KB.
type way struct{ path, body string }

var ways = map[string]way{
	"released":  {"/guard", `{"tool":"lookup","payload":"BULK"}`},
	"keyed":     {"/guard", `{"tool":"read","user":"uN","session":"sN","idempotencyKey":"kN"}`},
	"blocked":   {"/guard", `{"tool":"wipe"}`},
	"long-key":  {"/guard", `{"tool":"wipe","args":{"BULK":"buyer@shop.example"}}`},
	"malformed": {"/guard", `{"tool":"read","BULK":1}`},
	"checked":   {"/check", `{"tool":"wipe"}`},
	"held":      {"/guard", `{"tool":"pay","args":{"n":"N"}}`},
	"executed":  {"/execute", `{"action":"a","parameters":{},"policy":{"name":"p","version":"1"}}`},
	"tokens":    {"/usage", `{"user":"uN","tokens":1}`},
	"sessions":  {"/events", `{"event":"result","tool":"page","session":"sN","text":"Write to buyerN@shop.example"}`},
	"facts":     {"/events", `{"event":"result","tool":"lookup","text":"{\"id\":\"oN\",\"note\":\"late\"}"}`},
	"masked":    {"/events", `{"event":"result","tool":"history","text":"4242 4242 4242 4242"}`},
	"sources":   {"/tools", `{"source":"server N BULK","tools":[{"name":"read"}]}`},
	"changes":   {"/tools", `{"source":"server","tools":[{"name":"read","description":"N BULK"}]}`},
}

// flood repeats a request until it is refused for the quota.
func (s *site) flood(key string, w way) {
	s.t.Helper()
	for n := range 2000 {
		body := strings.NewReplacer("N", fmt.Sprint(n), "BULK", strings.Repeat("word ", 4000)).Replace(w.body)
		if status, answer := s.post(key, w.path, body); status == http.StatusTooManyRequests && strings.Contains(answer, intent.CodeOverQuota) {
			return
		}
	}
	s.t.Fatalf("%s %s was never refused", w.path, w.body)
}

func TestEveryWayToStoreHasTheQuota(t *testing.T) {
	t.Parallel()
	quota := times(30_000, 200_000)
	s := newSite(t, "--data", "store", fmt.Sprint("--max-stored-bytes=", quota))
	testkit.Must(t, os.WriteFile(filepath.Join(s.dir, "guard.yaml"), []byte(rememberingPolicy), 0o600))
	keys := map[string]string{}
	for name := range ways {
		keys[name] = s.addKey(name, "--agent")
	}
	before := s.bytesStored()
	s.start(0)
	for name, w := range ways {
		s.flood(keys[name], w)
	}
	s.kill(0)
	// Each one's last request passes the quota, and pages are not full.
	if grown := s.bytesStored() - before; grown > int64(len(ways)*(quota*3/2+20_000)) {
		t.Errorf("the store grew by %d bytes", grown)
	}
	var now intent.Snapshot
	if testkit.Must(t, json.Unmarshal(s.run("status", "--json"), &now)); len(now.OverQuota) != len(ways) {
		t.Errorf("status lists %+v", now.OverQuota)
	}
}

func TestTheQuotaHoldsAcrossReplicasAndRestarts(t *testing.T) {
	t.Parallel()
	s := onPostgres(t, newCluster(t).url())
	usual, other := s.store, s.addKey("other", "--agent")
	s.store = slices.Concat(usual, []string{"--max-stored-bytes=200000"})
	s.start(0)
	s.start(1)
	released := 0
	for ; s.stock(1, 20_000) == nil && released < 100; released++ {
		if released%4 == 3 {
			s.kill(0)
			s.start(0)
		}
	}
	if released < 9 || released > 10 || len(s.records("--type", "decision")) != released {
		t.Errorf("%d calls of 20 KB were released", released)
	}
	s.kill(0)
	s.kill(1)
	s.start(0)
	s.wantAnswer(s.agentKey, "/guard", `{"tool":"read"}`, "429")
	s.wantAnswer(other, "/guard", `{"tool":"read"}`, `"allow"`)
	s.kill(0)
	s.store = usual
	s.start(0)
	s.wantAnswer(s.agentKey, "/guard", `{"tool":"read"}`, `"allow"`)
	if status := string(s.run("status")); strings.Contains(status, "quota") {
		t.Errorf("status says %s", status)
	}
}
