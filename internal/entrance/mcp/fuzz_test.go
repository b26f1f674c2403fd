package mcp

import (
	"bytes"
	"encoding/json"
	"testing"
)

// A server that ignores case and keeps the last of two keys must read the call that was judged.
func FuzzALaxServerReadsTheSameCall(f *testing.F) {
	f.Add([]byte(calling(1, "read", `{"a":1}`)))
	f.Add([]byte(`{"id":1,"method":"tools/call","params":{"name":"a","Name":"b"}}`))
	f.Add([]byte(`{"id":1,"method":"ping","paramſ":{"name":"b"},` + "\r" + `"x":0}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, refused := readClient(text, 64)
		if refused != nil {
			return
		}
		var lax struct {
			Method string
			Params json.RawMessage
		}
		if err := json.Unmarshal(m.text, &lax); err != nil || lax.Method != m.method() || bytes.ContainsAny(m.text, "\r\n") {
			t.Fatalf("%q is read as %q: %v", m.text, lax.Method, err)
		}
		var params struct{ Name string }
		if err := json.Unmarshal(lax.Params, &params); lax.Method == methodCall && (err != nil || params.Name != m.params().Get("name").Text) {
			t.Fatalf("%q is read as a call to %q: %v", m.text, params.Name, err)
		}
	})
}
