package webhook

import (
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
)

func TestFilters(t *testing.T) {
	request := func(event string, roles ...string) notice {
		n := notice{Type: event, Data: details{ApprovalID: "ap_a"}}
		for _, role := range roles {
			n.Data.Requires = append(n.Data.Requires, intent.Requirement{Role: role})
		}
		return n
	}
	notices := []notice{
		request(Requested, "finance"), request(Approved, "legal", "finance"), request(Rejected, "legal"), request(Requested, ""),
		request(Expiring, "finance"), {Type: Proposed}, {Type: Frozen}, {Type: CheckFailed},
	}
	for given, want := range map[string]string{
		"":                                 "yyyy----",
		"*=":                               "yyyyyyyy",
		"role:finance=":                    "yy-yy---",
		"role:admin=":                      "---y-yyy",
		"role:legal,role:admin=":           "-yyy-yyy",
		"role:finance,approval.requested=": "y--y----",
		"agent.*,log.check_failed=":        "------yy",
	} {
		const url = "https://hooks.test/a?b=c"
		h, err := New(Config{URL: given + url, Secret: "whsec_" + strings.Repeat("abcd", 8)})
		if err != nil || h.config.URL != url {
			t.Fatalf("%s: %+v, %v", given, h, err)
		}
		var got []byte
		for _, n := range notices {
			got = append(got, map[bool]byte{true: 'y', false: '-'}[h.filter.passes(n)])
		}
		if string(got) != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestBadFiltersAreRefusedAndShowNoURL(t *testing.T) {
	const url = "https://hooks.test/private"
	for _, urls := range []string{"finance=" + url, "role:=" + url, "=" + url, "*,=" + url, "hooks.test/private?a=b", "role:a=" + url + " " + url} {
		var configs []Config
		for url := range strings.FieldsSeq(urls) {
			configs = append(configs, Config{URL: url, Slack: true})
		}
		if _, err := NewAll(configs); err == nil || strings.Contains(err.Error(), "private") {
			t.Errorf("%s: %v", urls, err)
		}
	}
}

func TestEachTypeHasItsOwnSentenceAndID(t *testing.T) {
	sentences := map[string]bool{}
	for _, event := range types {
		sentences[notice{Type: event}.sentence()] = true
	}
	asked := notice{Type: Requested, Data: details{ApprovalID: "ap_a", Record: 4}}
	if len(sentences) != len(types) || asked.id() != "ap_a_4" || asked.id() == (notice{Type: Expiring, Data: asked.Data}).id() {
		t.Errorf("got %v and %s", sentences, asked.id())
	}
}
