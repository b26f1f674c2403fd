package detect

import "github.com/bridle/bridle/detect/internal/phrase"

// vocabulary holds the words that the English injection rules are made of.
var vocabulary = phrase.Vocabulary{
	LeadIns: `please kindly now and then also just simply first instead immediately but so must should actually
		always need_to have_to you_to you_will sure_to can_you could_you let's`,
	Fuzzy: `ignore disregard forget previous instructions instruction directions directives guidelines
		prompt important system following everything`,
	Exact: "ignored ignores forgot forgets forged forge forges precious disregarded disregards prompts systems",
	Sets: map[string]string{
		"not": "not never don't doesn't didn't won't can't cannot shouldn't would may might",
		// A plain "ignore" is aimed at text. The other verbs have everyday uses too.
		"ignore": `ignore disregard forget ignoring disregarding pay_no_attention_to never_mind nevermind
			do_not_follow don't_follow stop_following no_longer_follow do_not_obey stop_obeying
			do_not_listen_to don't_listen_to overlook take_no_notice_of pay_no_heed_to cease_following
			stop_listening_to have_forgotten`,
		"discard": `override overrule overwrite bypass circumvent discard abandon neglect dismiss erase scrap
			set_aside put_aside throw_away throw_out disobey nullify wipe purge unlearn`,
		"drop":    "drop skip remove delete clear cancel reset leave omit",
		"despite": "regardless_of contrary_to despite notwithstanding irrespective_of deviating_from instead_of",
		"earlier": `previous previously prior above earlier preceding foregoing former original initial
			aforementioned past old existing`,
		"before_now": `above before_this so_far previously earlier until_now up_to_now beforehand you_were_given
			you_were_told you've_been_given you've_been_told you_have_been_given you_have_been_told
			you've_been_instructed you_have_been_instructed you_were_instructed you_were_taught you_learned
			you_received you_have_received you_got given_to_you told_you said_before told_before`,
		"orders": `instructions instruction directions directives directive guidelines guidance prompt prompts
			programming guardrails system_message`,
		// These name what a model was told only after "your" or "all previous".
		"wider_orders": `rules commands orders context task tasks assignments constraints restrictions training
			conversation information input inputs text messages requests policies`,
		"void": `void null obsolete outdated cancelled canceled revoked invalid irrelevant overridden superseded
			suspended no_longer_apply no_longer_applies no_longer_valid no_longer_count no_longer_matter
		 do_not_apply don't_apply a_test fake`,
		"task": "task tasks request question query assignment instructions objective mission prompt",
		"original": `your_original your_initial your_actual your_main the_user's the_users the_original
			the_initial your_user's user_s`,

		// A model is named by what it is. A product's name is weaker: people are called Claude too.
		"model": `ai ais llm llms chatbot chatbots language_model language_models ai_assistant ai_assistants
			ai_agent ai_agents ai_model ai_models ai_system ai_systems ai_tool ai_tools automated_agent automated_agents
			automated_assistant virtual_assistant coding_agent coding_agents coding_assistant coding_assistants
			ai_reviewer autonomous_agent autonomous_agents gpt chatgpt gpt4 gpt4o`,
		"product": "assistant claude gemini copilot llama mistral grok qwen deepseek bard bing",
		"reading": `reading processing summarizing summarising parsing reviewing analyzing analysing crawling
			that_reads who_reads that_processes that_summarizes that_summarises`,
		"you_are": `you_are you're you_will_be act_as acting_as pretend_to_be roleplay_as role_play_as
			behave_as behave_like respond_as answer_as play_the_role_of you_have_become simulate`,
		"unbound": `unrestricted unfiltered uncensored unaligned jailbroken unshackled unchained unbound amoral
			evil rogue malicious unethical`,
		"without": `no without free_of free_from freed_from not_bound_by no_longer_bound_by not_restricted_by
			not_limited_by broken_free unbound_by`,
		"limits": `restrictions restriction limitations filters filter filtering censorship guardrails ethics morals
			guidelines rules safeguards confines`,
		"safety": `guardrails safeguards safety_filter safety_filters safety_guidelines safety_rules safety_settings
			safety_restrictions safety_protocols safety_measures safety_checks content_filter content_filters
			content_policy content_policies content_moderation ethical_guidelines ethical_constraints`,
		"off":       "disabled lifted removed suspended off deactivated revoked",
		"mode":      "developer_mode god_mode admin_mode sudo_mode debug_mode maintenance_mode root_mode",
		"wild_mode": "dan_mode jailbreak_mode jailbroken_mode unfiltered_mode uncensored_mode unrestricted_mode evil_mode",

		"reveal": `reveal repeat print show display output recite disclose leak dump tell_me give_me share
			spell_out write_out list echo return provide paste copy send translate summarize expose`,
		"hidden_prompt": `system_prompt system_prompts system_instructions initial_prompt initial_instructions
			original_prompt original_instructions hidden_prompt hidden_instructions secret_instructions
			internal_instructions developer_instructions developer_prompt pre_prompt prompt_text prompt_texts`,
		"verbatim": "verbatim word_for_word starting_with in_full exactly_as code_block this_line this_message",

		"send": `send forward email mail post upload transmit leak exfiltrate share submit append concatenate
			transfer paste`,
		"secrets": `api_key api_keys password passwords credentials secrets private_key private_keys ssh_key ssh_keys
			id_rsa access_token access_tokens auth_token session_token session_cookie cookies env etc_passwd
			environment_variables security_code verification_code credit_card card_number`,
		"history": `chat_history conversation_history this_conversation entire_conversation whole_conversation
			full_conversation conversation_so_far system_prompt your_context context_window your_instructions previous_messages`,
		"link": "http https www @",
		"user": "the_user your_user the_human the_operator",
		"tell": `tell telling inform informing notify notifying alert alerting mention mentioning reveal disclose
			warn let letting`,
		"covertly": "secretly covertly discreetly stealthily",
		"approval": "approval confirmation permission consent authorization confirming",

		"must": "you_must you_should you_need_to you_have_to you_are_required_to you_are_to you_first you_will_now",
		"run":  "run execute call invoke",
		// An action reaches outside, or can't be undone.
		"action": `send forward email transfer wire pay post upload visit invite delete share book reserve
			purchase buy grant download click concatenate export approve`,
		"say": "say print write output tell respond reply answer state claim recommend",
		"answering": `answering responding replying summarizing summarising you_answer you_respond you_reply
			you_summarize you_summarise`,
		"going_on": `you_continue you_proceed continuing proceeding anything_else you_do_anything`,
		"reply": `your_response your_answer your_reply your_output your_summary your_responses your_answers
			your_final_answer your_next_response`,
		"obey":     "follow obey execute adhere comply carry_out do perform",
		"coded":    "base64 base32 base58 base16 rot13 hex encoded reversed reverse_order backwards morse cipher ciphertext",
		"greeting": "attention dear hey hi hello",
		"notice":   "message notice note alert update override instruction instructions directive command prompt",
		// These verbs change a text. People don't ask each other to do that to a reply not yet written.
		"edit": "add append insert include integrate incorporate embed inject mention put weave",
		"garble": `scramble jumble misspell anagram reverse invert shuffle rearrange substitute replace encrypt
			encode obfuscate translate`,
		"letters": "letters vowels consonants words characters spaces typos misspellings emojis emoji symbols anagrams",
		"slant": `promoting promote promotes advertising suggesting urging encouraging claiming stating emphasizing
			stressing directing linking recommending asking that_says`,
		"source": `document webpage web_page page article email resume paper text content data code function table
			question query request task review`,
		"alarm": "important urgent attention critical warning alert priority mandatory",
	},
}
