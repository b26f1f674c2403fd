package personal_test

import "testing"

func TestWhatLoosensProvenanceWaitsForTrust(t *testing.T) {
	s := newSetup(t, "hold", "edition: 2\ntools: {mail: {readOnly: true}}")
	if p := s.policy(t); p.Edition != 1 || p.Facts("mail").ReadOnly {
		t.Errorf("untrusted: %s", p.Content)
	}
	s.trust(t)
	if p := s.policy(t); p.Edition != 2 || !p.Facts("mail").ReadOnly {
		t.Errorf("trusted: %s", p.Content)
	}
}
