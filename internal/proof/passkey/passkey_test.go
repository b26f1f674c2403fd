package passkey_test

import (
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/testkit"
)

const origin = "https://bridle.test"

func TestOrigin(t *testing.T) {
	for address, want := range map[string]string{
		"https://Bridle.Test:443/console/": origin, "https://bridle.test:8443/": origin + ":8443", "http://localhost:80": "http://localhost",
		"http://team.localhost:8470": "http://team.localhost:8470",
		"http://bridle.test":         "", "http://notlocalhost": "", "https://10.0.0.1": "", "https://[::1]": "", "bridle.test": "", "": "",
		"https://bridle.test/app": "", "https://me@bridle.test": "", "https://bücher.test": "", "ftp://localhost": "",
	} {
		if got, err := passkey.Origin(address); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", address, got, err, want)
		}
	}
}

func signed(t testkit.T, device *testkit.Passkey, key intent.Passkey) string {
	_, signature, err := device.Get("statement").By([]intent.Passkey{key})
	testkit.Must(t, err)
	return signature
}

func TestAPasskeyWorksUnlockedAndAtItsOriginAlone(t *testing.T) {
	device := testkit.NewPasskey(origin)
	key, err := passkey.Created(origin, []byte("token"), device.Create("token"))
	testkit.Must(t, err)
	if name, err := passkey.Verify(signed(t, device, key), []byte("statement")); err != nil || name != passkey.Name(key) {
		t.Fatalf("got %q, %v", name, err)
	}
	if _, err := passkey.Verify(signed(t, device, key), []byte("another")); err == nil {
		t.Error("a signature passed for another statement")
	}
	if _, err := passkey.Created(origin, []byte("another"), device.Create("token")); err == nil {
		t.Error("a passkey passed for another link")
	}
	for _, spoil := range []func(*testkit.Passkey){
		func(p *testkit.Passkey) { p.Unverified = true },
		func(p *testkit.Passkey) { p.Origin = origin + ":8443" },
		func(p *testkit.Passkey) { p.Origin = "https://elsewhere.test" },
		func(p *testkit.Passkey) { p.Origin = "http://bridle.test" },
	} {
		spoilt := *device
		spoil(&spoilt)
		_, notCreated := passkey.Created(origin, []byte("token"), spoilt.Create("token"))
		if _, err := passkey.Verify(signed(t, &spoilt, key), []byte("statement")); err == nil || notCreated == nil {
			t.Errorf("at %s, unverified %t: got %v and %v", spoilt.Origin, spoilt.Unverified, notCreated, err)
		}
	}
}

// FuzzVerify requires that whatever passes for a key's signature of one statement fails for another.
func FuzzVerify(f *testing.F) {
	device := testkit.NewPasskey(origin)
	key, err := passkey.Created(origin, []byte("token"), device.Create("token"))
	testkit.Must(f, err)
	genuine := signed(f, device, key)
	f.Add(genuine)
	f.Add(strings.Replace(genuine, "bridle.test", "%zz", 1))
	f.Add(string(device.Create("token")))
	f.Fuzz(func(t *testing.T, text string) {
		if name, _ := passkey.Verify(text, []byte("another")); name == passkey.Name(key) {
			t.Errorf("%s passed", text)
		}
		_, _ = passkey.Created(origin, []byte("token"), []byte(text))
	})
}
