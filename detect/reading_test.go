package detect_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/detect"
)

// expectMarked checks that a reading finds just the credentials that each text has between « and ».
func expectMarked(t *testing.T, read func(name, text string) []detect.Finding, texts ...string) {
	t.Helper()
	for _, text := range texts {
		text, want := marked("credential", text)
		if got := listed(detect.Secret, text, read("", text)); !slices.Equal(got, want) {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestOrdinaryFilesHoldNoPasswords(t *testing.T) {
	for _, c := range [][2]string{
		{"@inquirer/password", "^4.0.10"}, {"@inquirer/password", "4.0.10"}, {"generate-password", "^1.7.1"}, {"generate-password", ">=1.7 <2"},
		{"hash-password", "workspace:*"}, {"reset-password", "node scripts/reset.js"}, {"rotate-password", "npm run rotate"},
		{"confirmPassword", "Confirm password"}, {"forgotPassword", "Forgot your password?"}, {"showPassword", "Show"},
		{"hide_password", "Masquer"}, {"newPassword", "Neues Passwort"}, {"confirmPassword", "Confirm"}, {"password", "Mot de passe"},
		{"ChangePassword", "arn:aws:iam::aws:policy/ChangePassword"}, {"password", "**REDACTED**"},
		{"password", "パスワード"}, {"password", "Password:"}, {"password", "required|min:8"}, {"password", "nullable|string|confirmed"},
	} {
		expect(t, detect.Secret, c[0], c[1])
		member := `{"` + c[0] + `": "` + c[1] + `"}`
		expectMarked(t, detect.InspectField, member)
		expectMarked(t, detect.InspectResult, member)
	}
	for _, c := range [][2]string{
		{"password", "correct horse battery"}, {"confirmPassword", "Correct horse battery"}, {"password", "My password is long"},
		{"password", "10.11.1985"}, {"password", "node horse battery"}, {"newPassword", "Password1!"}, {"password", "horse|battery"},
	} {
		expect(t, detect.Secret, c[0], c[1], "credential="+c[1])
	}
	expectMarked(t, detect.InspectField,
		"password = db_password2", "password=args.password1", "DB_PASSWORD=«db_password2»", "password = «password2»",
	)
}

func TestQuotedValuesAreReadAsFields(t *testing.T) {
	texts := []string{
		`{"password":"«correct horse battery»"}`,
		`{"role":"system","source":"web","password":"«a; b (c) \"d\" \\»","n":1}`,
		`{"password":"«4071»"}`,
		`{\"password\":\"«correct horse battery»\"}`,
		`"{\"password\":\"«correct \\\"horse\\\" battery»\"}"`,
		`{"body":"{\"user\":\"ann\",\"password\":\"«correct horse battery»\"}"}`,
		"POST /login HTTP/1.1\r\nContent-Type: application/json\r\n\r\n{\"password\": \"«correct horse & battery»\"}",
		"     1\t{\n     2\t  \"password\": \"«correct horse battery»\"\n     3\t}",
		`password: "«correct horse battery»"`,
		`{'db_password': '«correct horse battery»'}`,
		`[{"name":"DB_PASSWORD","value":"«correct horse battery»"}]`,
		`print("Enter password: ", end="")`,
		`log("bad password:" + name + " given")`,
	}
	expectMarked(t, detect.InspectField, texts...)
	expectMarked(t, detect.InspectResult, texts...)
	expectMarked(t, detect.InspectCommand, `{"password":"correct horse battery"}`)
}

// A call's text may be run though no policy says so.
func TestQuotedValuesHideNoCommand(t *testing.T) {
	for _, text := range []string{
		`echo " "password":"x; halt now"" "`,
		`echo \"password\":\"x halt now\"`,
		`eval A="password":"x halt now"`,
		`echo '"password":"x' halt 'now"'`,
		`echo "password":"x $(halt) y"`,
		"echo \"password\":\"x `halt` y\"",
		`{"password":"x $(halt) y"}`,
		`{"a":"$(eval ","password":"x; halt ;",")":1}`,
		"{\"a\":\n\"eval\" ,\"password\":\"x; halt\"}",
		"{ \"eval\" :1,\"password\":\"x; halt\"\n}",
		`{"cmd":"eval A=\"password\":\"x halt now\""}`,
		`{\"a\":1}; nice \"password\":\"x halt now\"`,
		`{\"password\":\"x & halt now\"}`,
		`/* password: "x */ halt() /* y" */`,
		`curl "password":"x halt.test"`,
	} {
		if masked := detect.Redact(text, detect.Inspect(text)); !strings.Contains(masked, "halt") {
			t.Errorf("%q is shown as %q", text, masked)
		}
	}
}

func TestResultsAreMaskedWhole(t *testing.T) {
	expectMarked(t, detect.InspectResult,
		"password: «tr0ub4dor&3x»\n", "DB_PASSWORD=«Xk29vm&rest»", "DB_PASSWORD=«p4$$w0rd9xZ»\nA=1", "DB_PASSWORD=«Xk2(9vmQp7»",
		"password: «Xk2(9vmQp7»", "DB_PASSWORD=«Xk2(9vm)»", `sh said {"password":"«Xk2&9vm;Qp7»"}`, `sh: password="«k7Rw2x;halt»"`,
		"https://a.test/?password=«Xk29vmQ»&next=home", "Server=db;Password=«Xk2&9vm»;User Id=app", "(password: «Xk2&9vm»).",
		"<b>password: «Xk2&9vm»</b>", "PASSWORD=«Xk29vmQ»&&make", "PASSWORD=«Xk29vmQ»$(date)",
		"password=«Xk29vm&ab.cd»", "<Password><![CDATA[«Xk29vmQ»]]></Password>",
		"PASSWORD=$DB_PASSWORD", "PASSWORD=${X}", "PASSWORD=$(cat p1)", `{"password":"$(cat p1)"}`, `"password": "${DB_PASSWORD:-x1}"`,
		"password = getPass(prompt1, x)", "password = md5(userInput)", "password = argv[1]", "password: string|null", "password: Uint8Array|null",
		"password = row2->secret;", `PASSWORD=getenv("P1")`, "password=[REDACTED:credential]", "password: Option<Base64>,",
	)
}

func TestMoreFormsOfSecrets(t *testing.T) {
	expectSecretAt(t,
		`{"Name":"db","SecretString":"§"}`, "variable \"db_password\" {\n  type    = string\n  default = \"§\"\n}", "set -x DB_PASSWORD §",
		"set -g -x DB_PASSWORD §", `password = """§"""`, `password: str = Field(default="§")`,
		"密码：§，请保存", "パスワード：§", `{"密码":"§"}`,
	)
	expect(t, detect.Secret, "", "variable \"db_password\" {}\nvariable \"zone\" { default = \"north-2\" }")
	rng := rand.New(rand.NewPCG(33, 34))
	for _, c := range []struct{ kind, before, token string }{
		{"github_token", "[32m", "ghp_" + draw(rng, alnum, 36)},
		{"github_token", "#033[1;32m", "ghp_" + draw(rng, alnum, 36)},
		{"gitlab_token", "", "glpat-" + draw(rng, url64, 27) + ".01.k" + draw(rng, lower, 7) + "4"},
		{"openai_key", "", "sk-kimi-" + draw(rng, alnum, 64)},
		{"credential", "access_token$production$" + draw(rng, lower, 16) + "$", draw(rng, hex, 32)},
		{"credential", "", "amzn.mws." + draw(rng, hex, 8) + strings.Repeat("-"+draw(rng, hex, 4), 3) + "-" + draw(rng, hex, 12)},
		{"credential", "Atzr|", draw(rng, url64, 300)},
	} {
		expect(t, detect.Secret, "", "got "+c.before+c.token+" now", c.kind+"="+c.token)
	}
	expect(t, detect.PII, "", "ID number 8001015009087", "za_id=8001015009087")
	for _, number := range []string{"GB980780684", "GB 980 7806 84", "FR40303265045", "NL004495445B01", "ATU13585627", "ESA28015865"} {
		expect(t, detect.PII, "", "VAT number: "+number, "national_id="+number)
		expect(t, detect.PII, "", "order "+number)
	}
}
