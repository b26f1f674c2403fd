package detect

// An idFormat is a number that a state or a bank gives out.
type idFormat struct {
	kind string
	// shapes are parted by commas. In one, 9 is a digit, A a letter, X either, and a small letter is itself. A shape with
	// any sign in it is the printed form, and needs no cue if it is written just so; nor does one that ends in "!".
	// With a cue, the groups may be parted in any way.
	shapes string
	// cues are words that name it, in small letters and with their spaces left out.
	cues string
	// valid is given capitals and digits in one of the shapes. It is nil where there is no check digit.
	valid func(id []byte) bool
}

// generalCues name an id of no one country. Any number with right check digits is then a national_id.
const generalCues = `nationalid nationalidentity nationalidentification nationalnumber nationalregister identitycard identitynumber
	identitycode identificationnumber idcard personalid personalnumber personalcode citizenid residentid governmentid taxid taxnumber
	taxcode taxidentification taxpayer tin vat socialsecurity socialinsurance healthinsurance healthcard insurancenumber`

// vatShapes are the VAT numbers of the EU and the UK with their prefixes, less those that have a kind of their own.
const vatShapes = "atu99999999,be9999999999,bg999999999,bg9999999999,cy99999999A,cz99999999,cz999999999,cz9999999999,dk99999999," +
	"ee999999999,el999999999,esX9999999X,fi99999999,frXX999999999,gb999999999,gb999999999999,hr99999999999,hu99999999,ie9X99999A," +
	"ie9999999AA,lt999999999,lt999999999999,lu99999999,lv99999999999,mt99999999,nl999999999b99,pl9999999999,pt999999999," +
	"ro999999,ro9999999,ro99999999,ro999999999,ro9999999999,se999999999999,si99999999,sk9999999999,xi999999999"

var idFormats = [...]idFormat{
	// The Americas.
	{"ar_cuit", "99999999999", "cuit cuil", validCUIT},
	{"br_cnpj", "99.999.999/9999-99,XXXXXXXXXXXX99", "cnpj", validCNPJ},
	{"br_cpf", "999.999.999-99", "cpf", validCPF},
	{"ca_sin", "999999999", "sin socialinsurance nas assurancesociale", luhn},
	{"cl_rut", "99.999.999-X,9.999.999-X", "rut", validRUT},
	{"co_nit", "9999999999,999999999", "nit", validNIT},
	{"mx_clabe", "999999999999999999", "clabe", validRouting},
	{"mx_curp", "AAAA999999AAAAAAX9!", "curp", validCURP},
	{"mx_rfc", "AAAA999999XXX,AAA999999XXX", "rfc", nil},
	{"us_dea", "AX9999999", "dea", validDEA},
	{"us_ein", "999999999", "ein fein employeridentification", nil},
	{"us_mbi", "9AX9AX9AA99", "mbi medicare", nil},
	{"us_npi", "9999999999", "npi nationalprovider provideridentifier", validNPI},
	{"us_routing", "999999999", "routing aba rtn", validRouting},

	// Europe.
	{"at_svnr", "9999999999", "svnr sozialversicherungsnummer versicherungsnummer", validSVNR},
	{"be_nrn", "99.99.99-999.99", "rijksregisternummer registrenational nationalregister niss insz", validBelgian},
	{"bg_egn", "9999999999", "egn ЕГН", validEGN},
	{"ch_ahv", "999.9999.9999.99", "ahv avs", validAHV},
	{"cz_birth_number", "9999999999", "rodnéčíslo rodnecislo birthnumber", validBirthNumber},
	{"de_health_id", "A999999999", "kvnr krankenversichertennummer krankenversicherungsnummer versichertennummer healthinsurance", validKVNR},
	{"de_id_card", "AXXXXXXX9,AXXXXXXXX9", "personalausweis personalausweisnummer ausweisnummer reisepass passnummer passport", validICAO},
	{"de_lanr", "999999999", "lanr arztnummer", validLANR},
	{"de_pension_id", "99999999A999", "rvnr rentenversicherungsnummer sozialversicherungsnummer versicherungsnummer pension", validRVNR},
	{"de_tax_id", "99999999999", "steuerid idnr steueridentifikationsnummer identifikationsnummer germantax", mod11And10},
	{"de_vat", "de999999999!", "ustid ustidnr", func(id []byte) bool { return mod11And10(id[2:]) }},
	{"dk_cpr", "9999999999", "cpr", nil},
	{"ee_personal_code", "99999999999", "isikukood asmenskodas", validIsikukood},
	{"es_dni", "99999999A", "dni nif documentonacional", validDNI},
	{"es_nie", "A9999999A", "nie nif dni", validDNI},
	{"fi_hetu", "999999-999X,999999A999X", "hetu henkilötunnus henkilotunnus personalidentitycode", validHetu},
	{"fr_nir", "9 99 99 9X 999 999 99", "nir insee sécuritésociale securitesociale sécu cartevitale", validNIR},
	{"fr_siren", "999999999,99999999999999", "siren siret", luhn},
	{"fr_tax_id", "9999999999999", "numérofiscal numerofiscal spi", validSPI},
	{"gr_amka", "99999999999", "amka ΑΜΚΑ", luhn},
	{"hr_oib", "99999999999", "oib", mod11And10},
	{"ie_pps", "9999999A,9999999AA", "pps ppsn", validPPS},
	{"it_fiscal_code", "AAAAAA99A99A999A!,AAAAAAXXAXXAXXXA", "codicefiscale fiscalcode cf", validFiscalCode},
	{"it_vat", "99999999999,it99999999999!", "partitaiva piva iva", func(id []byte) bool { return luhn(id[len(id)-11:]) }},
	{"national_id", vatShapes, "vat vatin tva btw", nil},
	{"nl_bsn", "999999999", "bsn burgerservicenummer sofinummer citizenservice", validBSN},
	{"no_fnr", "99999999999", "fødselsnummer fodselsnummer fnr personnummer", validFNR},
	{"pl_nip", "9999999999", "nip", validNIP},
	{"pl_pesel", "99999999999", "pesel", validPESEL},
	{"pt_nif", "999999999", "nif contribuinte", validNIF},
	{"ro_cnp", "9999999999999", "cnp", validCNP},
	{"ru_inn", "9999999999,999999999999", "inn ИНН", validINN},
	{"ru_snils", "999-999-999 99", "snils СНИЛС", validSNILS},
	{"se_org_number", "9999999999", "organisationsnummer orgnr", luhn},
	{"se_personnummer", "9999999999,99999999-9999", "personnummer samordningsnummer personalidentitynumber", validPersonnummer},
	{"tr_id", "99999999999", "tckn kimlik tcno turkishid turkishnational", validTCKN},
	{"ua_tax_id", "9999999999", "rnokpp РНОКПП ІПН", validRNOKPP},
	{"uk_nhs", "9999999999", "nhs nationalhealth", validNHS},
	{"uk_nino", "AA999999A", "nino nationalinsurance ninumber", nil},
	{"uk_utr", "9999999999", "utr taxpayerreference", validUTR},

	// Asia, Africa and Oceania.
	{"ae_id", "999-9999-9999999-9", "emiratesid", func(id []byte) bool { return string(id[:3]) == "784" && luhn(id) }},
	{"au_abn", "99999999999", "abn businessnumber", validABN},
	{"au_acn", "999999999", "acn companynumber", validACN},
	{"au_medicare", "9999999999,99999999999", "medicare", validMedicare},
	{"au_tfn", "999999999,99999999", "tfn taxfile", validTFN},
	{"cn_credit_code", "XX999999XXXXXXXXXX", "uscc socialcredit 信用代码", validUSCC},
	{"cn_resident_id", "99999999999999999X!", "residentid residentidentity 身份证", validResidentID},
	{"hk_id", "A999999X,AA999999X", "hkid hongkongid hongkongidentity 身份證", validHKID},
	{"id_nik", "9999999999999999", "nik ktp", nil},
	{"il_id", "999999999", "teudatzehut israeliid זהות", luhn},
	{"in_aadhaar", "999999999999", "aadhaar aadhar uidai आधार", func(id []byte) bool { return id[0] > '1' && verhoeff(id) }},
	{"in_gstin", "99AAAAA9999AXzX!", "gstin gst", validGSTIN},
	{"in_pan", "AAAAA9999A", "pan permanentaccount", nil},
	{"in_voter_id", "AAA9999999", "voter", nil},
	{"jp_my_number", "999999999999", "mynumber individualnumber マイナンバー 個人番号", validMyNumber},
	{"kr_brn", "9999999999", "brn businessregistration 사업자", validBRN},
	{"kr_rrn", "999999-9999999", "rrn frn residentregistration foreignerregistration 주민 외국인등록", validRRN},
	{"my_nric", "999999999999", "mykad nric", nil},
	{"ng_nin", "99999999999", "nin nimc", verhoeff},
	{"nz_ird", "999999999,99999999", "ird", validIRD},
	{"pk_cnic", "9999999999999", "cnic", nil},
	{"sa_id", "9999999999", "iqama saudiid saudinational", luhn},
	{"sg_nric", "A9999999A", "nric fin", validNRIC},
	{"sg_uen", "99999999A,999999999A,A99AA9999A", "uen uniqueentity", nil},
	{"th_id", "9-9999-99999-99-9", "tnin thaiid thainational ประชาชน", validThai},
	{"tw_id", "A999999999", "taiwanid taiwannational 身分證", validTaiwanese},
	{"za_id", "9999999999999", "africanid rsaid idnumber", func(id []byte) bool { return isMonthAndDay(id[2:]) && luhn(id) }},
}
