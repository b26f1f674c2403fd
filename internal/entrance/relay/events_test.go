package relay

import (
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzEventsDoNotDependOnHowTheyArrive(f *testing.F) {
	f.Add("\ufeffid: 1\r\nevent: message\r\ndata: {\r\ndata:}\r\n\r\n: alive\n\ndata\r\r")
	f.Fuzz(func(t *testing.T, stream string) {
		read := func(r io.Reader) (all []Event) {
			for e, err := range Events(r, 2*len(stream)+16) {
				if err != nil {
					t.Fatal(err)
				}
				all = append(all, e)
			}
			return all
		}
		whole := read(strings.NewReader(stream))
		if slow := read(iotest.OneByteReader(strings.NewReader(stream))); !reflect.DeepEqual(whole, slow) {
			t.Fatalf("%v, but byte by byte %v", whole, slow)
		}
		for _, e := range whole {
			if bytes.Contains(e.Fields, []byte("\r")) || bytes.Contains(append([]byte("\n"), e.Fields...), []byte("\ndata")) {
				t.Fatalf("data would pass uninspected in %q", e.Fields)
			}
		}
	})
}
