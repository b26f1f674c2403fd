package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	gitleaks "github.com/zricethezav/gitleaks/v8/detect"

	"github.com/bridle/bridle/detect"
)

// planted has the shape of a GitHub token. It is no credential.
var planted = "gh" + "p_" + "R7kq2LmZ9xVb4Tn8Wc1sYd6Hf3Jg5PaE0uNo"

// orderJSON is a tool's arguments, of about 1 KB.
func orderJSON() string {
	var lines []string
	for i := range 7 {
		lines = append(lines, fmt.Sprintf(`{"sku":"SKU-%d","name":"Stoneware mug, glazed, 350 ml","quantity":%d,"price":12.5}`, 48210+37*i, 1+i))
	}
	return `{"order":"A-1042","placed":"2031-05-13T09:14:02Z","customer":{"id":"C-2291","email":"buyer@shop.example","country":"DE"},` +
		`"lines":[` + strings.Join(lines, ",") + `],"note":"The parcel arrived with two mugs broken, and the customer would like those ` +
		`replaced before the end of the week if possible.","delivery":{"carrier":"road","token":"` + planted + `"}}`
}

// prose is 1 MB of Newton's Opticks, which comes with Go for its own benchmarks.
func prose() (string, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return "", err
	}
	book, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src", "testdata", "Isaac.Newton-Opticks.txt"))
	if err != nil {
		return "", err
	}
	return (string(book) + "\nThe token is " + planted + "\n" + string(book))[:1<<20], nil
}

func detectors(l *lab) error {
	peer, err := gitleaks.NewDetectorDefaultConfig()
	if err != nil {
		return err
	}
	text, err := prose()
	if err != nil {
		return err
	}
	l.row("DETECTORS\tBRIDLE, ALL FOUR\tGITLEAKS, %d RULES FOR SECRETS ALONE\tTIMES", len(peer.Config.Rules))
	// gitleaks tries a rule only if the text has one of its keywords, so it is fastest on one with none.
	clean := strings.Replace(orderJSON(), `"token":"`+planted, `"route":"`+strings.Repeat("by road ", 5), 1)
	for _, input := range [][2]string{{"JSON with no token", clean}, {"JSON", orderJSON()}, {"text", text}} {
		name, text := input[0], input[1]
		var ours, theirs, want []string
		if strings.Contains(text, planted) {
			want = []string{planted}
		}
		for _, f := range detect.Inspect(text) {
			if f.Category == detect.Secret {
				ours = append(ours, text[f.Start:f.End])
			}
		}
		for _, f := range peer.DetectString(text) {
			theirs = append(theirs, f.Secret)
		}
		if !slices.Equal(ours, want) || !slices.Equal(theirs, want) {
			return fmt.Errorf("in the %s Bridle finds %q and gitleaks %q, and both should find %q", name, ours, theirs, want)
		}
		times := race(func() { detect.Inspect(text) }, func() { peer.DetectString(text) })
		rate := func(side int) float64 { return float64(len(text)) / 1e6 / times[side].Seconds() }
		l.row("%d bytes of %s\t%.1f MB/s\t%.2f MB/s\t%.1f", len(text), name, rate(0), rate(1), ratio(times[1], times[0]))
	}
	return nil
}
