package detect_test

import (
	"strconv"
	"testing"

	"github.com/bridle/bridle/detect"
)

func TestCode(t *testing.T) {
	for _, text := range []string{
		program,
		"def area(r):\n    return 3.14 * r * r\n",
		"import os\n\nfor name in os.listdir('.'):\n    print(name)\n",
		"const sum = (a, b) => { return a + b; };",
		"#include <stdio.h>\nint main(void) {\n  puts(\"hi\");\n}\n",
		"public class Hello {\n  void greet() { out.println(name); }\n}\n",
		"fn main() {\n    let n = 3;\n}\n",
		"#!/bin/sh\nif [ -f x ]; then\n  cat x\nfi\n",
		"SELECT name FROM boats WHERE length > 12 ORDER BY name",
	} {
		for _, form := range []string{text, strconv.Quote(text)} {
			if got := found(detect.Code, "", form); len(got) != 1 {
				t.Errorf("%q: got %q, want one finding", form, got)
			}
		}
	}
	for _, text := range []string{
		prose,
		arguments(),
		"We import tea, and the class of a leaf is a function of its age (roughly); return it if stale.",
		"Call close() when you are done.",
		"go vet ./... && git commit -m 'Tidy' || echo failed",
	} {
		expect(t, detect.Code, "", text)
	}
}
