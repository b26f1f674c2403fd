package client

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestRunTaskForSendsTheUser(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var sent struct{ Task, User string }
		if err := json.NewDecoder(r.Body).Decode(&sent); err != nil || sent.Task != "expense" || sent.User != "ann" {
			t.Errorf("the request was %+v, %v", sent, err)
		}
		_, _ = io.WriteString(w, `{"runId":"run_1","task":"expense","status":"completed","output":{}}`)
	}))
	defer server.Close()
	c, err := New(Config{Server: server.URL, APIKey: "made-up"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.RunTaskFor(t.Context(), "ann", "expense", []byte("{}")); err != nil {
		t.Error(err)
	}
}
