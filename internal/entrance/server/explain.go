package server

import "github.com/bridle/bridle/internal/rules/call"

func getExplanation(x *exchange) (call.Explanation, error) {
	seq, err := x.seq()
	if err != nil {
		return call.Explanation{}, err
	}
	return x.as.Explain(x.Context(), seq)
}
