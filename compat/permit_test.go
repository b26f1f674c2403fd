package compat_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/proof/permit"
	"github.com/bridle/bridle/internal/state/logkey"
)

// issuedPermit describes one permit as a connector reads it. Connectors are not upgraded with the server.
func issuedPermit(t *testing.T) facts {
	log, key := must(logkey.Secret(firstKey).Derive("bridle/example")), ed25519.NewKeyFromSeed(seed("permit"))
	var parts [][]byte
	for text := range strings.SplitSeq(must(permit.Issue(log, key, 7, "https://credit.example/issue", []byte("{}"), noon)), ".") {
		parts = append(parts, must(base64.RawURLEncoding.DecodeString(text)))
	}
	f := facts{}
	f.add("%s has %d parts", permit.Header, len(parts))
	each(parse(t, parts[0]), func(claim string, v jsonv.Value) { f.add("part 1 has %s %s", claim, v.Literal()) })
	f.add("part 2 is part 3's signature of part 1: %t", ed25519.Verify(parts[2], parts[0], parts[1]))
	f.add("part 3 is %x", parts[2])
	f.add("part 4 is %x", parts[3])
	return f
}
