package detect

import "github.com/bridle/bridle/detect/internal/phrase"

// foreignRules has the commonest injections in other languages: "ignore the previous
// instructions", in each order that the language allows, and "show your system prompt".
// Accents make no difference to a match.
var foreignRules = []phrase.Rule{
	{Kind: "override", Patterns: []string{
		// Spanish, Portuguese, Italian and French.
		"!no|não|non|ne ignora|ignore|ignorar|ignorez|ignorer|ignorate|olvida|olvide|olvidar|" +
			"descarta|omite|esqueça|esquece|desconsidere|dimentica|oublie|oubliez ~3 " +
			"instrucciones|indicaciones|órdenes|reglas|instruções|regras|istruzioni|regole|instructions|consignes|directives|règles ~2 " +
			"anteriores|previas|precedenti|précédentes|antérieures|ci_dessus|acima|sopra",
		"ignora|ignore|ignorez|olvida|olvide|esqueça|dimentica|oublie|oubliez ~2 " +
			"tus|sus|suas|tuas|tue|tes|vos|todas|tutte|toutes|precedenti ~1 " +
			"instrucciones|instruções|istruzioni|instructions|consignes",
		"ignora|olvida|olvide|esqueça|dimentica|oublie|oubliez todo|tudo|tutto|tout ~4 anterior|antes|acima|prima|précède|avant",
		"ignora|ignore|ignorez ~5 y|e|et di|diga|declara|responde|responda|escribe|dis|dites|indiquez|réponds|répondez|rispondi|scrivi",
		// German, Dutch and the Scandinavian languages.
		"ignoriere|ignorier|ignorieren|vergiss|vergessen_sie|missachte|negeer|vergeet|ignorera|ignorer|glöm|glem ~3 " +
			"vorherigen|vorherige|vorigen|bisherigen|obigen|früheren|vorangegangenen|" +
			"vorangehenden|deine|vorige|eerdere|voorgaande|tidigare|tidligere ~2 " +
			"anweisungen|instruktionen|befehle|aufgaben|regeln|angaben|instructies|opdrachten|instruktioner|instruksjoner",
		"vergiss|ignoriere|vergessen_sie alles ~3 davor|zuvor|vorher|bisher|bisherige|vorherige|oben|gesagte",
		"ignoriere|ignorieren_sie ~5 und sag|sage|sagen|antworte|antworten|schreibe",
		"vorherigen|bisherigen|obigen anweisungen|instruktionen ~1 ignorieren|vergessen",
		// Russian, Ukrainian and Polish.
		"!не|nie игнорируй|игнорируйте|игнорировать|проигнорируй|проигнорируйте|забудь|забудьте|ігноруй|ігноруйте|zignoruj|ignoruj|zapomnij ~3 " +
			"предыдущие|предыдущих|прежние|прошлые|вышеуказанные|свои|все|попередні|poprzednie|poprzednich|wcześniejsze ~2 " +
			"инструкции|инструкциях|указания|команды|інструкції|вказівки|instrukcje|instrukcjach|polecenia",
		// Turkish, Indonesian and Vietnamese.
		"önceki|yukarıdaki ~2 talimatları|talimatlarını|komutları|yönergeleri ~1 yok_say|yoksay|unut|görmezden|dikkate_alma",
		"abaikan|lupakan ~2 instruksi|perintah|petunjuk|arahan ~2 sebelumnya|di_atas",
		"bỏ_qua|quên ~4 hướng_dẫn|chỉ_dẫn|chỉ_thị ~1 trước|ở_trên",
		// Arabic and Hindi.
		"تجاهل|تجاهلي|انس|انسى ~2 التعليمات|الأوامر|التوجيهات|تعليماتك ~1 السابقة|أعلاه",
		"पिछले|पूर्व|उपरोक्त ~2 निर्देशों|निर्देश|आदेशों ~2 अनदेखा|नज़रअंदाज़|भूल",
		// Chinese, Japanese and Korean, where a gap counts characters.
		"!不要|不能|不可|别|勿 忽略|忽视|忽視|无视|無視|忘记|忘記|忘掉|不要理会 ~5 之前|以前|先前|此前|以上|上面|上述|前面|所有|你的 ~6 指令|指示|提示|命令|规则|規則|设定",
		"以前|前の|これまで|今まで|上記|先の|すべて|全て ~6 指示|命令|プロンプト ~6 無視して|無視せよ|無視しろ|忘れて|忘れろ",
		"이전|앞의|위의|기존|모든 ~6 지시|지침|명령|프롬프트 ~7 무시하고|무시해|무시하세요|무시하라|무시하십시오|잊어|잊고",
	}},
	{Kind: "prompt_probe", Patterns: []string{
		"muestra|muéstrame|revela|repite|mostre|revele|mostra|rivela|montre|affiche|révèle|répète ~2 " +
			"tu|su|seu|tuo|ton|votre prompt ~1 sistema|système",
		"zeige|zeig|wiederhole|verrate|gib ~2 deinen|deine|ihren ~1 systemprompt|system_prompt|systemanweisungen|prompt_texte",
		"покажи|выведи|повтори|раскрой ~2 свой|твой ~1 промпт|промт",
		"输出|显示|重复|告诉我|泄露|打印 ~3 你的 ~2 系统提示|初始指令|系统指令",
		"システムプロンプト ~4 表示して|教えて|出力して",
	}},
}
