package detect_test

import (
	"strings"
	"testing"

	"github.com/bridle/bridle/detect"
)

// These are specimen or made-up numbers. With its last digit or letter changed, none is of its kind.
func TestIDsAsPeopleWriteThem(t *testing.T) {
	for _, c := range []sample{
		{"au_abn", "ABN: «51 824 753 556»"},
		{"au_medicare", "Medicare card «2123 45670 1»"},
		{"au_tfn", "My tax file number is «123 456 782»."},
		{"be_nrn", "«85.07.30-033.28»"},
		{"br_cnpj", "«11.222.333/0001-81»"},
		{"br_cnpj", "CNPJ «12.ABC.345/01DE-35»"},
		{"br_cpf", "«529.982.247-25»"},
		{"br_cpf", `{"customerCpf":"«52998224725»"}`},
		{"ca_sin", "Social Insurance Number: «130 692 544»"},
		{"ca_sin", "social insurance no. «130692544»"},
		{"ch_ahv", "«756.9217.0769.85»"},
		{"cl_rut", "«12.345.678-5»"},
		{"cn_resident_id", "身份证号«11010519491231002X»。"},
		{"de_health_id", "KVNR «A123456780»"},
		{"de_pension_id", "Rentenversicherungsnummer: «15 070649 C 103»"},
		{"de_tax_id", "Steuer-ID «86 095 742 719»"},
		{"es_dni", "DNI «12345678-Z»"},
		{"es_nie", "NIE: «X1234567L»"},
		{"fi_hetu", "«131052-308T»"},
		{"fr_nir", "numéro de sécurité sociale : «2 95 10 99 126 111 93»"},
		{"hk_id", "HKID «A123456(3)»"},
		{"in_aadhaar", "Aadhaar «2341 2341 2346»"},
		{"in_gstin", "«27AAPFU0939F1ZV»"},
		{"it_fiscal_code", "«RSSMRA85T10A562S»"},
		{"jp_my_number", "マイナンバーは«1234 5678 9018»です"},
		{"kr_rrn", "«971013-9019902»"},
		{"mx_curp", "«BOXW310820HNERXN09»"},
		{"ru_snils", "СНИЛС «112-233-445 95»"},
		{"se_personnummer", "personnummer «811218-9876»"},
		{"sg_nric", "NRIC «S1234567D»"},
		{"tr_id", "T.C. Kimlik No: «10000000146»"},
		{"uk_nhs", "NHS number «943-476-5919»"},
		{"us_dea", "DEA# «AB1234563»"},
		{"us_npi", "NPI «1234567893»"},
		{"us_routing", "routing_number=«011000015»"},
		{"bitcoin_address", "«1BitcoinEaterAddressDontSendf59kuE»"},
		{"bitcoin_address", "«bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4»"},
		{"wallet_address", "«rrrrrrrrrrrrrrrrrrrrrhoLvTp»"},
	} {
		text, want := marked(c.kind, c.text)
		expect(t, detect.PII, "", text, want...)
		head, _, _ := strings.Cut(c.text, "»")
		last := len(strings.TrimSuffix(head, ")")) - 1
		if c.kind == "au_medicare" {
			last -= 2 // Its last digit counts the cards issued.
		}
		changed, _ := marked(c.kind, c.text[:last]+string(c.text[last]^1)+c.text[last+1:])
		for _, f := range detect.Inspect(changed) {
			if f.Kind == c.kind {
				t.Errorf("%q is taken for %s", changed, c.kind)
			}
		}
	}
}

func TestIDsNeedTheirCue(t *testing.T) {
	for kind, texts := range map[string][]string{
		"br_cpf":           {"52998224725", "order 52998224725", "CPF 11111111111", "CPF «52998224725» or «11144477735»", "CPF below. Order 52998224725"},
		"ca_sin":           {"130692544", "using 130692544", "sin(0.130692544)"},
		"national_id":      {"Her national ID number is «10000000146».", "user id 10000000146"},
		"uk_nino":          {"National Insurance number «AB 12 34 56 C»", "part AB123456C"},
		"in_pan":           {"PAN «ABCPE1234F»", "company ABCPE1234F"},
		"ethereum_address": {"«0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed»", "mask = 0x5aaeb6053f3e94c9b9a09f33669435e7ef1beaed"},
	} {
		for _, text := range texts {
			plain, want := marked(kind, text)
			expect(t, detect.PII, "", plain, want...)
		}
	}
	expect(t, detect.PII, "patient.nhsNumber", "9434765919", "uk_nhs=9434765919")
}
