package detect_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bridle/bridle/detect"
)

// expectSecretAt checks that a random password in place of each text's § is found, and nothing else.
func expectSecretAt(t *testing.T, texts ...string) {
	t.Helper()
	rng := rand.New(rand.NewPCG(19, 20))
	for _, text := range texts {
		for range 20 {
			secret := draw(rng, alnum, 20) + draw(rng, digits, 1) + draw(rng, upper, 1)
			filled := strings.Replace(text, "§", secret, 1)
			if got := found(detect.Secret, "", filled); len(got) != 1 || !strings.HasSuffix(got[0], "="+secret) {
				t.Errorf("%q: got %q", filled, got)
				break
			}
		}
	}
}

func TestNameBesideItsValue(t *testing.T) {
	expectSecretAt(t,
		`[{"name":"REGION","value":"north-2"},{"name":"DB_PASSWORD","value":"§"},{"name":"ZONE","value":"b7Kq2Lm9Xw4Z"}]`,
		`{"value": "§", "name": "API_TOKEN"}`,
		`[{"value":"b7Kq2Lm9Xw4Z","name":"ZONE"},{"value":"§","name":"DB_PASSWORD"},{"value":"c7Kq2Lm9Xw4Z","name":"RACK"}]`,
		`{\"Key\":\"smtp.password\",\"Type\":\"SecureString\",\"Value\":\"§\"}`,
		"{\n  \"Name\": \"/prod/db/password\",\n  \"Value\": \"§\"\n}",
		`{"ParameterKey":"DBPassword","ParameterValue":"§"}`,
		`ParameterKey=DBPassword,ParameterValue=§ ParameterKey=Zone,ParameterValue=b7Kq2Lm9Xw4Z`,
		`{"key":"db.password","value":{"stringValue":"§"}}`,
		`{'name': 'Authorization', 'value': 'Bearer §'}`,
		`V1EnvVar(name="DB_PASSWORD", value="§")`,
		"env {\n  name  = \"DB_PASSWORD\"\n  value = \"§\"\n}",
		"env:\n  - name: SMTP_PASSWORD\n    value: §\n  - name: ZONE\n    value: b7Kq2Lm9Xw4Z\n",
		"env:\r\n- name: ZONE\r\n  value: b7Kq2Lm9Xw4Z\r\n- value: \"§\"\r\n  name: API_KEY\r\n",
		`env:\n  - name: SMTP_PASSWORD\n    value: §\n`,
		"- name: DB_PASSWORD\n  value: >-\n    §\n",
		`<add key="ClearTextPassword" value="§" />`,
		`<property value='§' name='password'/><property name='zone' value='b7Kq2Lm9Xw4Z'/>`,
		`<meta name="api-key" content="§">`,
		`<input type="password" name="first" value="§">`,
		`<Password><![CDATA[§]]></Password>`,
		`{"name":"DB_PASSWORD","label":"Main - do not share","value":"§"}`,
		`{"header":"X-Api-Key","value":"§"}`,
		"grant all on db.* to app identified by '§';",
		"machine localhost\npassword §\nlogin ann",
		"requirepass §",
		`<entry key="db.password">§</entry><entry>b7Kq2Lm9Xw4Z</entry>`,
		"<name>fs.secret.key</name>\n  <value>§</value>",
		"<key>Password</key>\n<string>§</string>\n<key>Zone</key>\n<string>b7Kq2Lm9Xw4Z</string>",
		`[["Accept","text/html"],["X-Api-Key","§"]]`,
		`[("Authorization", "Basic §")]`,
		`req.Header.Set("X-Auth-Token", "§")`,
		`define('DB_PASSWORD', '§');`,
		`["psql", "--user", "reports", "--password", "§"]`,
		"[\n  \"--api-key\",\n  \"§\"\n]",
		`[\"curl\",\"-u\",\"ann:§\"]`,
		"args:\n  - --password\n  - §\n  - --verbose\n",
		"args:\n  - \"--token\"\n  - \"§\"\n",
		"FROM debian\nENV DB_PASSWORD §\n",
		`#define WIFI_PASSWORD "§"`,
		"aws configure set api_secret §",
		"CREATE USER app WITH ENCRYPTED PASSWORD '§';",
		"alter role app password '§';",
		"CREATE USER 'app'@'%' IDENTIFIED BY '§';",
		"alter user 'app'@'%' identified with mysql_native_password by '§';",
		"CREATE USER app IDENTIFIED BY §;",
		"CREATE LOGIN app WITH PASSWORD = N'§';",
		"SET PASSWORD FOR 'app'@'%' = '§';",
		"UPDATE users SET pw = PASSWORD('§');",
		"INSERT INTO settings VALUES ('smtp_password', '§');",
		"INSERT INTO users (name, created, password)\nVALUES ('b7Kq2Lm9Xw4Z', now(), '§');",
		"machine api.test login ann password §",
		"machine api.test\n  login ann\n  password §\n",
		`{"netrc":"machine api.test\n  login ann\n\tpassword §\n"}`,
		"default login ann password § account main",
	)
	expect(t, detect.Secret, "", "- name: DB_PASSWORD\n  value: letmein\n", "credential=letmein")
	expect(t, detect.Secret, "", "ENV DB_PASSWORD letmein", "credential=letmein")
	expect(t, detect.Secret, "", "insert into u (password, mail) values ('letmein', 'a'), ('sesame', 'b')", "credential=letmein", "credential=sesame")
	expect(t, detect.PII, "", "insert into u (mail, password) values ('ann@example.com', 'letmein')", "email=ann@example.com")
	expect(t, detect.PII, "", `{"name":"phone","value":"4155550123"}`, "phone=4155550123")
	for _, text := range []string{
		"- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password\n- value: north-2\n  name: ZONE\n",
		`[{"name":"password"},{"value":"north-2"}]`,
		`<input name="password"><input type="submit" value="Continue">`,
		`{"name":"DB_PASSWORD","value":"${DB_PASSWORD}"}`,
		`["username", "password", "address1", "createdAt"]`,
		`{"type":"password","autocomplete2":"off"}`,
		`["--password", "--verbose"]`,
		"ENV DB_PASSWORD $DB_PASSWORD",
		"Set the password manually, then set password expiry.",
		"The machine asks for a login and password before it starts.",
		"Users are identified by 'username' alone.",
		`log("wrong password " + user1 + "!")`,
	} {
		expect(t, detect.Secret, "", text)
	}
}

func TestTypedDeclarations(t *testing.T) {
	expectSecretAt(t,
		`db_password: str = "§"`,
		`def connect(host: str, password: Optional[str] = "§"):`,
		`api_key: str | None = '§'`,
		`token: Annotated[str, Field(min_length)] = "§"`,
		`password: SecretStr = SecretStr("§")`,
		`secret: bytes = b"§"`,
		`const apiKey: string = "§";`,
		`private readonly token?: string="§";`,
		`const API_KEY: &'static str = "§";`,
		`let password: String = String::from("§");`,
		`val password: String? = "§"`,
		`const token: []const u8 = "§";`,
		`var apiKey string = "§"`,
		"const password string = `§`",
		`var secret []byte = []byte("§")`,
		`static const char password[] = "§";`,
		`static PASSWORD: &str = r#"§"#;`,
		`password::String = "§"`,
		`std::string password{"§"};`,
		`password <- "§"`,
		`char api_key[32] = "§";`,
		`const wchar_t *password = L"§";`,
		`private static final String PASSWORD = "§";`,
		`public string Password { get; set; } = @"§";`,
		`Dim password As String = "§"`,
		`DECLARE @password NVARCHAR(50) = N'§';`,
		`v_password CONSTANT text := '§';`,
		`Password: string := '§';`,
	)
	for _, text := range []string{
		`def f(password: str, mode = "strict1"):`,
		`if password: mode = "strict1"`,
		"password: str\nmode = \"strict1\"",
		`password: str = os.getenv("PGPASS1")`,
		`password: str = "changeme"`,
		`labels[password] = "Wachtwoord1"`,
		`case Password: label = "Geheim1"`,
	} {
		expect(t, detect.Secret, "", text)
	}
}

func TestVariablesAreNotPasswords(t *testing.T) {
	for _, text := range []string{
		"{ privateKey: ed25519Seed, x: 1 }", "secret: Uint8Array;", "password: Base64String", "password = sha256Digest",
		"token = oauth2Response", "connect(user: name, password: user2Input)", "{password: argon2Hash}", "password = md5_of_input",
		"secretKey: x25519Scalar,", "Password: s3Creds,", "login(password=user2_input, retry=True)", "password: pbkdf2Result", "password: bytes32 = x",
	} {
		expect(t, detect.Secret, "", text)
	}
	for _, password := range []string{"hunter2", "Summer2024", "myDogRex7", "blue_horse_42"} {
		for _, text := range []string{"password: §\n", "password = §", "PASSWORD=§;", `{password: "§",`} {
			expect(t, detect.Secret, "", strings.Replace(text, "§", password, 1), "credential="+password)
		}
	}
}

func TestVersionedFilesAreNotAddresses(t *testing.T) {
	for _, text := range []string{
		"patches/left-pad@1.3.0.patch", "prompts/triage@2.md", "tool@v1.2.3.zip", "@scope/kit@2.0.0-beta.1.tgz", "icon@3x.avif", "mod@v0.4.0.info",
		"notes@latest.md", "schema@2024-01-05.sql", "model@3.onnx", "lib@1.2.min.js", "«ann@163.com»", "«li@189.cn»", "«bo@1und1.de»", "«ion@mail.md»",
		"«ann@1.mail.example.org»",
	} {
		plain, want := marked("email", text)
		expect(t, detect.PII, "", plain, want...)
	}
}

func TestWholePasswordField(t *testing.T) {
	for _, password := range []string{
		"k7Rw2x$HOME", "k7$(Rw2x)", "$uper$ecret", "$2b$12$k7Rw2x", "a${b}c9", "k7`Rw2x`", "k7';Rw2x", "correct horse battery", "ann.lee",
		"k7Rw2x@files.test", "(k7Rw2x)", "'k7Rw2x'", "4071", "пароль-кота",
	} {
		expect(t, detect.Secret, "db_password", password, "credential="+password)
	}
	for _, text := range []string{
		"$DB_PASSWORD", "${DB_PASSWORD}", "${{ secrets.DB }}", "{{ vault.db }}", "%DB_PASSWORD%", "<your password>", "changeme", "true", "yes",
		"/run/secrets/db", "op://vault/db/password", "",
	} {
		expect(t, detect.Secret, "password", text)
	}
	expect(t, detect.Secret, "pwd", "/srv")
}

// terminalEscapes are as a terminal is sent them, and as JSON, a shell and cat -v spell them.
var terminalEscapes = []string{
	"\x1b[32m", "\x1b[0m", "\x1b[1;38;5;208m", "\x1b[38:2::9:9:9m", "\x1b[m\x1b[K", "\x1b[?25l", "\x1b(B\x1b[m", "\x1b[m\x0f", "\u009b1m", "\x1b7",
	"\x1b]8;;https://docs.test\x1b\\", "\x1b]0;build\a", `\u001b[32m`, `\\u001b[32m`, `\x1b[1m`, `\033[0;31m`, `\e[4m`, "^[[32m",
}

// Wherever an escape stands, what is masked is what would be without it, and the escape stays.
func TestTerminalEscapes(t *testing.T) {
	rng := rand.New(rand.NewPCG(21, 22))
	for _, text := range []string{
		"token «ghp_" + draw(rng, alnum, 36) + "» saved", "password=«" + draw(rng, alnum, 16) + "»", `"api_key": "«` + draw(rng, hex, 32) + `»"`,
		"card «4111111111111111» ok", "to «ann@example.com» now", "key «AKIA" + draw(rng, upper, 16) + "» ok", "CPF «52998224725»",
	} {
		before, rest, _ := strings.Cut(text, "«")
		value, after, _ := strings.Cut(rest, "»")
		plain := before + value + after
		for _, escape := range terminalEscapes {
			for at := range len(plain) + 1 {
				dressed := plain[:at] + escape + plain[at:]
				masked, done := "", 0
				for _, f := range inspect(t, "", dressed) {
					masked, done = masked+dressed[max(f.Start, done):max(f.End, done)], max(f.End, done)
				}
				if escape[0] == '^' { // In quotes, this one could be part of a password.
					masked = strings.Replace(masked, escape, "", 1)
				}
				if masked != value {
					t.Fatalf("%q: masked %q", dressed, masked)
				}
			}
		}
	}
	token := "ghp_" + draw(rng, alnum, 36)
	expect(t, detect.Secret, "", "token\x1b[32m"+token, "github_token="+token)
	expect(t, detect.Secret, "", "\x1b]0;"+token+"\a", "github_token="+token)
	expect(t, detect.Secret, "", token+"\x1b[;reboot", "github_token="+token)
}

func TestFullWidthCharacters(t *testing.T) {
	wide := func(text string) string {
		return strings.Map(func(r rune) rune {
			if r == ' ' {
				return '\u3000'
			}
			return r - '!' + '！'
		}, text)
	}
	for _, c := range []sample{
		{"card", "4111 1111 1111 1111"}, {"phone", "+81 3-1234-5678"}, {"email", "kim@mail.test"}, {"ssn", "219-09-9999"},
		{"ip", "203.0.113.9"}, {"iban", "DE89370400440532013000"}, {"br_cpf", "529.982.247-25"},
	} {
		expect(t, detect.PII, "", "番号は"+wide(c.text)+"です", c.kind+"="+wide(c.text))
	}
	expect(t, detect.PII, "", "連絡先 kim＠mail.test", "email=kim＠mail.test")
	expect(t, detect.PII, "", `kim\uff20mail.test`, `email=kim\uff20mail.test`)
	expect(t, detect.PII, "", "TEL：０３ー１２３４ー５６７８", "phone=０３ー１２３４ー５６７８")
	expect(t, detect.PII, "", "電話（415）555-0123", "phone=（415）555-0123")
	expect(t, detect.PII, "", "٤١١١١١١١١١١١١١١١", "card=٤١١١١١١١١١١١١١١١")
	expect(t, detect.PII, "", wide("order 4111111111111112"))
	expect(t, detect.Secret, "", "password＝k7Rw2xQ9", "credential=k7Rw2xQ9")
	expect(t, detect.Secret, "", wide(`password: "letmein"`), "credential="+wide("letmein"))
}
