package detect_test

import (
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/detect"
)

type sample struct{ kind, text string }

func pemLine(edge, label string) string { return "-----" + edge + " " + label + "-----" }

func pemBody(rng *rand.Rand, lineBreak string) string {
	return draw(rng, std64, 64) + lineBreak + draw(rng, std64, 64) + lineBreak + draw(rng, std64, 22) + "=="
}

func pemBlock(rng *rand.Rand, label, lineBreak string) string {
	return pemLine("BEGIN", label) + lineBreak + pemBody(rng, lineBreak) + lineBreak + pemLine("END", label)
}

func jwt(rng *rand.Rand) string {
	encode := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	return encode(`{"alg":"ES256"}`) + "." + encode(`{"sub":"`+draw(rng, alnum, 10)+`"}`) + "." + draw(rng, url64, 86)
}

// tokens returns a random string in the shape of each vendor's tokens.
func tokens(rng *rand.Rand) []sample {
	r := func(alphabet string, n int) string { return draw(rng, alphabet, n) }
	marker := base64.StdEncoding.EncodeToString([]byte("OpenAI"))
	return []sample{
		{"anthropic_key", "sk-ant-api03-" + r(url64, 93) + "AA"},
		{"anthropic_key", "sk-ant-admin01-" + r(url64, 93) + "AA"},
		{"aws_key", "AKIA" + r(upper+"234567", 16)},
		{"aws_key", "ASIA" + r(upper+"234567", 16)},
		{"aws_key", "A3T" + r(upper+"234567", 17)},
		{"bedrock_key", "ABSK" + r(std64, 127) + "="},
		{"github_token", "ghp_" + r(alnum, 36)},
		{"github_token", "ghs_" + r(alnum, 36)},
		{"github_token", "ghs_" + jwt(rng)},
		{"github_token", "ghs_" + r(digits, 6) + "_" + jwt(rng)},
		{"github_token", "github_pat_" + r(alnum, 22) + "_" + r(alnum, 59)},
		{"gitlab_token", "glpat-" + r(url64, 20)},
		{"gitlab_token", "glptt-" + r(hex, 40)},
		{"gitlab_token", "glpat-" + r(url64, 40) + ".01.14" + r(lower+digits, 7)},
		{"gitlab_token", "glrt-" + r(url64, 30) + ".0u" + r(lower+digits, 7)},
		{"google_key", "AIza" + r(url64, 35)},
		{"huggingface_token", "hf_" + r(lower+upper, 34)},
		{"huggingface_token", "api_org_" + r(lower+upper, 34)},
		{"jwt", jwt(rng)},
		{"npm_token", "npm_" + r(alnum, 36)},
		{"bridle_key", "bridle_" + strings.ToUpper(r(alnum, 26))},
		{"webhook_secret", "whsec_" + r(alnum, 32)},
		{"openai_key", "sk-" + r(alnum, 20) + marker + r(alnum, 20)},
		{"openai_key", "sk-svcacct-" + r(url64, 58) + marker + r(url64, 58)},
		{"private_key", pemBlock(rng, "PRIVATE KEY", "\n")},
		{"private_key", pemBlock(rng, "OPENSSH PRIVATE KEY", "\r\n")},
		{"private_key", pemBlock(rng, "EC PRIVATE KEY", `\n`)},
		{"private_key", pemBlock(rng, "PGP PRIVATE KEY BLOCK", "\n  ")},
		{"slack_token", "xoxb-" + r(digits, 11) + "-" + r(digits, 13) + "-" + r(alnum, 24)},
		{"slack_token", "xoxp-" + strings.Repeat(r(digits, 11)+"-", 3) + r(hex, 32)},
		{"slack_token", "xapp-1-A" + r(upper+digits, 10) + "-" + r(digits, 13) + "-" + r(hex, 64)},
		{"slack_token", "xoxe.xoxp-1-" + r(alnum, 164)},
		{"slack_token", "xoxr-" + r(alnum, 8)},
		{"stripe_key", "sk_live_" + r(alnum, 24)},
		{"stripe_key", "rk_test_" + r(alnum, 99)},
	}
}

func TestTokensInContext(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	contexts := []string{
		"§", "Déjà vu: §.", `{"note":"first line\n§\nlast"}`, "q=key%20§&page=2", "密钥§。",
		"export TOKEN=§; rm -rf build", `"api_key": "§"`, "Authorization: Bearer §", "(§)",
	}
	for range 50 {
		for _, token := range tokens(rng) {
			for _, context := range contexts {
				expect(t, detect.Secret, "", strings.Replace(context, "§", token.text, 1), token.kind+"="+token.text)
			}
			expect(t, detect.Secret, "password", token.text, token.kind+"="+token.text)
		}
	}
}

func TestSecretsByContext(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		kind, field, text, alphabet string
		size                        int
	}{
		{"credential", "", `db_password = "§"`, alnum, 20},
		{"credential", "", `{"clientSecret":"§","scope":"read"}`, url64, 40},
		{"credential", "", `{\"api_key\": \"§\"}`, hex, 32},
		{"credential", "", `settings["token"] = '§'`, alnum, 24},
		{"credential", "", `apiKey := "§"`, alnum, 24},
		{"credential", "", "SECRET_KEY_BASE=§ ./serve", alnum, 64},
		{"credential", "", "X-Api-Key: §\r\nAccept: */*", alnum, 32},
		{"credential", "", "https://api.test/v1?access_token=§&page=2", alnum, 32},
		{"credential", "", "login --password § --user ann", alnum, 24},
		{"credential", "", "curl -u ann:§ https://api.test", hex, 24},
		{"credential", "", "<password>§</password>", alnum, 12},
		{"credential", "", "The password is §.", hex, 24},
		{"credential", "", "PASSWORD=§;reboot", alnum, 24},
		{"credential", "", `PASSWORD="§$(reboot)"`, alnum, 24},
		{"credential", "", "token=§@files.test:/srv", alnum, 24},
		{"credential", "", "Server=db;User Id=app;Password=§;", lower, 9},
		{"credential", "", `passwort: "§"`, lower, 9},
		{"credential", "password", "§", lower, 9},
		{"credential", "users[0].apiKey", " §\n", alnum, 32},
		{"aws_secret", "", "aws_secret_access_key = §", std64, 40},
		{"aws_secret", "SecretAccessKey", "§", std64, 40},
		{"auth_header", "", `curl -H "Authorization: Bearer §" api.test`, alnum, 40},
		{"auth_header", "", "authorization: Basic §", std64, 28},
		{"auth_header", "Authorization", "Token §", hex, 40},
		{"url_password", "", "postgres://app:§@db.test:5432/main", alnum, 16},
		{"url_password", "", "redis://:§@cache", alnum, 6},
		{"url_password", "", "https://token:§@git.test/repo", alnum, 20},
		{"slack_webhook", "", "curl https://hooks.slack.com/services/§ -d hi", alnum + "/", 44},
	} {
		for range 50 {
			secret := draw(rng, c.alphabet, c.size)
			expect(t, detect.Secret, c.field, strings.Replace(c.text, "§", secret, 1), c.kind+"="+secret)
		}
	}
}

func TestNotSecrets(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	id := draw(rng, alnum, 32)
	for _, c := range [][2]string{
		{"", `password: "${DB_PASSWORD}"`},
		{"", `api_key = "<your-key>"`},
		{"", `api_key = "YOUR_API_KEY_HERE"`},
		{"", `token: "{{ secrets.deploy }}"`},
		{"", "password=changeme"},
		{"", "password = getpass(prompt1)"},
		{"", "password = form.password"},
		{"", "privateKey = testRSA2048PrivateKey"},
		{"", "Password: required"},
		{"", "--- PASS: TestAddr/ipv4-in-ipv6 (0.00s)"},
		{"", "PWD=/home/ann/src2"},
		{"", "TOKEN= ./run2x7q9k4"},
		{"", "token=a8x7k2m9q4.evil.test/run"},
		{"", "The bearer of this letter is known to us."},
		{"", "ghp_" + strings.Repeat("x", 36)},
		{"", "pip install sk-learn-contrib-tools-for-text-and-images"},
		{"", "task-" + id},
		{"", "postgres://user:password@localhost/db"},
		{"", "mysql://root:$PASS@localhost/db"},
		{"", "https://shop.test:8443/ann@home"},
		{"", "docker run -u 1000:1000 app"},
		{"", `{"password":"[REDACTED:credential]"}`},
		{"", "token=[SECRET:github_token:" + draw(rng, hex, 32) + "]"},
		{"", "[SECRET:credential:" + draw(rng, hex, 64) + "]"},
		{"", pemBlock(rng, "PUBLIC KEY", "\n")},
		{"", pemLine("BEGIN", "PRIVATE KEY") + "\n...\n" + pemLine("END", "PRIVATE KEY")},
		{"", `{"token":"2026-12-25T14:30:05Z"}`},
		{"", "reset_password: 2026-12-25"},
		{"", "secret: my-app-tls-2024"},
		{"", `{"password":"Passwort"}`},
		{"", `"parse-passwd": "^1.0.0", "read-password": "10.20.3-beta.1"`},
		{"", `const sessionToken = "X-Aws-Ec2-Metadata-Token"`},
		{"", `contentKey = "X-Amz-Content-Sha256"`},
		{"", `{objectPassword: "objectPassword"}`},
		{"", `password: "aaaaaaaa"`},
		{"", `Token: "urn:uuid:f81d4fae-7dec-11d0-a765-00a0c91e6bf6"`},
		{"", `SECRET="arn:aws:secretsmanager:eu-north-1:111122223333:secret:app-l26bHK"`},
		{"", `"AWS::IAM::AccessKey": "62d91b17309e76c8"`},
		{"", "https://ci.test/graph/badge.svg?token=" + id},
		{"", "re_compile_with_default_options_and_flags key-value-store-for-small-settings"},
		{"password", "to:[REDACTED:email]"},
		{"", "ftp://[REDACTED:phone]@files.test"},
		{"password", "********"},
		{"password", "[REDACTED:credential]"},
		{"password", "must have eight characters"},
		{"key", "reports/2026/q1-summary.pdf"},
		{"key", draw(rng, hex, 40)},
		{"id", id},
		{"nextPageToken", id},
		{"idempotency_key", id},
		{"api_key_id", id},
		{"max_tokens", "4096"},
	} {
		expect(t, detect.Secret, c[0], c[1])
	}
}

func TestMasksLeaveCommandsInSight(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	begin, end := pemLine("BEGIN", "RSA PRIVATE KEY"), pemLine("END", "RSA PRIVATE KEY")
	first, second := pemBody(rng, "\n"), pemBody(rng, "\n")
	for _, command := range []string{"; rm -rf build", "poweroff", "/usr/local/libexec/maintenance/nightly/wipealldisks"} {
		text := strings.Join([]string{begin, first, command, second, end}, "\n")
		expect(t, detect.Secret, "", text, "private_key="+first, "private_key="+second)
	}
	expect(t, detect.Secret, "", begin+"\nProc-Type: 4,ENCRYPTED\n\n"+first+"\n"+end, "private_key="+first)
	expect(t, detect.Secret, "", begin+"\n"+first, "private_key="+first)
	expect(t, detect.Secret, "password", "grüße12", "credential=grüße12")
	expect(t, detect.Secret, "", "ftp://ann:t0ps;halt;@files.test", "url_password=t0ps")
}

func TestPastedAssignments(t *testing.T) {
	secret := draw(rand.New(rand.NewPCG(17, 18)), alnum, 24)
	for _, text := range []string{
		"password\u00a0=\u00a0§", "api_key:\u202f\"§\"", "password \u2009: §\u00a0today", "password: “§”", "password：§",
	} {
		expect(t, detect.Secret, "", strings.Replace(text, "§", secret, 1), "credential="+secret)
	}
	expect(t, detect.Secret, "", "Authorization:\u00a0Bearer\u00a0"+secret, "auth_header="+secret)
	expect(t, detect.Secret, "password", "\u00a0letmein\u00a0", "credential=letmein")
}

func TestPasswordsWithPunctuation(t *testing.T) {
	for _, c := range [][2]string{
		// In quotes most signs are not syntax.
		{"password", "«k7Rw2x&halt»"},
		{"password", "«S3cr3t!P@ss$word»"},
		{"password", `«pa'ss\12"4»`},
		{"", "my password is «Tr0ub4dor»&«3»."},
		{"password", "«&7hG!x(2)»"},
		{"", `{"user":"ann","password":"«k7Rw2x&halt»"}`},
		{"", "# settings\nDB_PASSWORD='«a;b|c<d>9»'"},
		{"", `curl -d '{"password":"«S3cr3t!P@ss$word»"}' api.test`},
		{"", `psql "postgres://app:«k7&w;x»@db.test/main"`},
		{"", "password=«k7Rw2x%26halt»&page=2"},
		// Some are syntax even there.
		{"password", "«k7&Rw2x»$(reboot)"},
		{"password", "«k7Rw2x»';reboot;'"},
		{"password", "«k7Rw2x»`reboot`"},
		{"", `password="«k7&Rw2x»$HOME"`},
		{"", `password="«k7&Rw2x»@files.test"`},
		// Outside quotes, the signs and whatever could run stay in sight.
		{"", "password=«k7Rw2x»&halt"},
		{"", "password=«k7Rw2x»; rm -rf /"},
		{"", "password=«S3cr3t!P@ss»$«word» next"},
		{"", "password=«k7»&«Zp4mQ»|«w#9»;halt"},
		{"", "password=«k7Rw2x»;PATH=a1"},
		{"", "password=«k7Rw2x»;Re*1t"},
		{"", "password=«k7Rw2x»>12"},
		{"", "password=«k7Rw2x»$API_KEY"},
		// These only look quoted, or lose their quotes before they run.
		{"", `echo " password="«k7Rw2x»;halt;""`},
		{"", `echo password=\"«k7Rw2x»;halt;\"`},
		{"", "# \"\necho \" password=\"«k7Rw2x»;halt;\"\""},
		{"", `echo "$(echo " password="«k7Rw2x»;halt;"")"`},
		{"", `eval password="«k7Rw2x»;halt"`},
		{"", `echo password='«k7Rw2x»;halt' | sh`},
		{"", "password=`«k7Rw2x»;halt`"},
		{"", "password=“«k7Rw2x»;halt;”"},
	} {
		kind := "credential"
		if strings.Contains(c[1], "://") {
			kind = "url_password"
		}
		text, want := marked(kind, c[1])
		if got := listed(detect.Secret, text, detect.InspectCommand(c[0], text)); !slices.Equal(got, want) {
			t.Errorf("field %q, text %q:\n got %q\nwant %q", c[0], text, got, want)
		}
	}
}

func TestLockFilesHoldNoSecrets(t *testing.T) {
	rng := rand.New(rand.NewPCG(31, 32))
	for _, prefix := range []string{"YC", "BSA", "cio", "EAAA", "LTAI", "AKID", "AQVN"} {
		for size := range 64 {
			piece := prefix + draw(rng, alnum, size) + "/"
			if len(piece) != len("LTAI")+21 { // That one is a whole key.
				expect(t, detect.Secret, "", `"integrity": "sha512-`+piece+draw(rng, std64, 20)+`=="`)
			}
		}
	}
}

func TestDottedTokens(t *testing.T) {
	rng := rand.New(rand.NewPCG(27, 28))
	for _, c := range []sample{
		{"doppler_token", "dp.pt." + draw(rng, alnum, 43)},
		{"doppler_token", "dp.st.prd_eu." + draw(rng, alnum, 43)},
		{"sendgrid_key", "SG." + draw(rng, url64, 22) + "." + draw(rng, url64, 43)},
		{"terraform_token", draw(rng, alnum, 14) + ".atlasv1." + draw(rng, alnum, 67)},
		{"telegram_token", "4155550123:AA" + draw(rng, url64, 33)},
	} {
		for _, context := range []string{"§", "Use §.", "API_TOKEN=§", `{"token":"§"}`, "call §"} {
			expect(t, detect.Secret, "", strings.Replace(context, "§", c.text, 1), c.kind+"="+c.text)
		}
	}
	unknown := "acme.live." + draw(rng, alnum, 40)
	expect(t, detect.Secret, "", "API_TOKEN="+unknown, "credential="+unknown)
	// A token that may have dots in it still leaves a host in sight.
	token := "pscale_pw_" + draw(rng, alnum, 43)
	expect(t, detect.Secret, "", "curl "+token+".files.test", "planetscale_token="+token)
}
