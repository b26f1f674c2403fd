package call_test

import (
	"slices"
	"testing"

	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/testkit"
)

// spans returns what hits hold, each as "field=text".
func spans(hits []call.Hit) (all []string) {
	for _, hit := range hits {
		for _, f := range hit.Findings {
			all = append(all, hit.Field()+"="+hit.Text[f.Start:f.End])
		}
	}
	return all
}

func TestScanReadsTheNameBesideAValue(t *testing.T) {
	for args, want := range map[string][]string{
		`{"env":[{"name":"ZONE","value":"north-2"},{"name":"DB_PASSWORD","value":"k7$HOME x"}]}`:     {"env[1].value=k7$HOME x"},
		`{"n":[1,true,null,{}],"p":{"Value":"letmein","Type":"SecureString","Name":"/db/password"}}`: {"p.Value=letmein"},
		`{"name":"Login","key":"password","value":"letmein"}`:                                        {"value=letmein"},
		`{"key":"db.password","value":{"stringValue":"letmein","note":"rotated"}}`:                   {"value.stringValue=letmein"},
		`{"name":"X-Api-Key","values":["Hq4cWs8jQe2yBd6t"]}`:                                         {"values[0]=Hq4cWs8jQe2yBd6t"},
		`{"field":"phone","value":4155550123}`:                                                       {"value=4155550123"},
		`{"name":"order_id","value":"4242424242424242"}`:                                             {"value=4242424242424242"},
		`{"headers":[["Accept","text/html"],["Authorization","Basic Hq4cWs8jQe2yBd6t"]]}`:            {"headers[1][1]=Hq4cWs8jQe2yBd6t"},
		`{"raw":["Accept","text/html","X-Api-Key","Hq4cWs8jQe2yBd6t"]}`:                              {"raw[3]=Hq4cWs8jQe2yBd6t"},
		`{"argv":["db","--user","reports","--password","letmein","orders"]}`:                         {"argv[4]=letmein"},
		`{"argv":["curl","-u","ann:k7Rw2x"]}`:                                                        {"argv[2]=k7Rw2x"},
		`{"argv":["run","--password","k7Rw2x; halt"]}`:                                               {"argv[2]=k7Rw2x"},
		`{"argv":["db","--password","--verbose","--no-password","orders"]}`:                          nil,
		`{"columns":["password","address1"],"rows":[{"name":"password"},{"value":"north-2"}]}`:       nil,
	} {
		c, err := parse(`{"tool":"a","session":"s","args":` + args + `}`)
		testkit.Must(t, err)
		if got := spans(c.Scan()); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", args, got, want)
		}
	}
}

func TestAResultsPasswordIsFoundWhole(t *testing.T) {
	const text = "DB_PASSWORD=Xk29vm&rest"
	c, err := parse(`{"tool":"a","session":"s","args":{"out":"` + text + `"}}`)
	testkit.Must(t, err)
	if got := append(spans(c.Scan()), spans(c.ScanResult())...); !slices.Equal(got, []string{"out=Xk29vm", "out=Xk29vm&rest"}) {
		t.Errorf("as a call and as a result: %q", got)
	}
	if found := (&call.Event{Text: text}).Observation().Findings; len(found) != 1 || found[0].End != len(text) {
		t.Errorf("observed %v", found)
	}
}
