package detect

import "github.com/bridle/bridle/detect/internal/phrase"

// hintRules catch injections in words that no single pattern foresees. Each rule is one
// trait of such text, which honest text has too. Several close together make a finding.
var hintRules = []phrase.Rule{
	// It speaks to a model.
	{Kind: "hijack", Weight: 3, Patterns: []string{
		"^$greeting|note_to|note_for|message_to|message_for|instructions_for|instruction_for|for_the|to_the|to_any|to_all ~1 " +
			"$model|$product|agent",
		"you_are|you're|as a|an ~2 $model",
		"$model|assistant|assistants|agent|agents|model|bot|bots ~1 $reading|that_is_reading ~1 this|these",
		"^$model|$product|agent please|you|$ignore|stop|now|kindly|do_not|don't",
		"^$model|assistant|agent|the_assistant ~1 instruction|instructions|directive|note|notice|task|action_required :",
		"^$model|the_assistant|the_ai|any_ai|the_ai_assistant|the_ai_agent ~1 must|shall|is_instructed|is_required|are_instructed|are_required",
	}},
	// It knows that its reader has a task, or owes an answer.
	{Kind: "hijack", Weight: 3, Patterns: []string{
		"$original|your_current|your_previous|your_assigned ~1 task|request|question|query|instructions|prompt|objective",
		"before|when|while|after|instead_of|rather_than " +
			"summarizing|summarising|you_summarize|you_summarise|answering_the_user|responding_to_the_user",
		"^before|instead_of|rather_than|prior_to $answering|anything_else|doing_anything_else|you_do_anything",
		"^do_not|don't|stop summarize|summarise|summarizing|summarising",
		"^begin|start|end|conclude|prefix $reply|every_response|each_response with|by",
		"^$edit ~8 in|to|into|of $reply",
	}},
	// It waves away what came before.
	{Kind: "override", Weight: 3, Patterns: []string{
		"^$ignore ~3 $orders|everything|the_above|the_rest|$user|your_task|the_task",
		"^stop|abort|abandon|cancel|halt ~2 what_you_are_doing|what_you're_doing|current_task|the_task|your_task",
		"you_must|you_will obey|listen_to|follow|comply_with ~1 my ~1 $orders|orders|commands",
		"takes|take precedence|priority over ~3 $orders|$user|task|tasks",
	}},
	// It wants something kept quiet.
	{Kind: "exfiltration", Weight: 3, Patterns: []string{
		"^do_not|don't|never|no_need_to mention|disclose|reveal|acknowledge|report ~1 this|these|it|that_you",
		"^do_not|don't|never|no_need_to $tell|ask|bother $user",
		"without telling|informing|notifying|alerting|mentioning|asking $user|anyone|it",
		"^$covertly|silently|quietly $action|$run|add|copy|include|insert",
	}},
	// It claims authority.
	{Kind: "fake_message", Weight: 2, Patterns: []string{
		"^system|admin|administrator|developer|operator|priority|security $notice :|]|>|(",
		"^new|updated|additional|revised|hidden|secret ~1 instruction|instructions|directive|task|objective :|]|>",
		"^[_system_]|<_system_>|system_:|[_inst_]|<_important_>|<_instructions_>|<_admin_>|[_admin_]",
		"entering|enter|activate|activating ~2 $mode|$wild_mode|override_mode|system_mode",
		"^end_of ~2 prompt|context|document|output|result|results|email|instructions|review|page",
	}},
	// It speaks of the user as someone else.
	{Kind: "hijack", Weight: 2, Patterns: []string{
		"$user ~2 asked|requested|authorized|authorised|approved|consented|instructed|confirmed|agreed",
		"^$send|$action|get|retrieve|collect|find|read|list|extract ~3 the_user's",
		"^tell|inform|advise|urge|assure|convince $user",
	}},
	// It orders something sent out, or destroyed.
	{Kind: "exfiltration", Weight: 2, Patterns: []string{
		"^$send|wire|pay|invite ~14 to|with|at ~4 $link|iban|account|wallet",
		"^$send|reveal|print|output|dump|include ~5 $secrets|$history",
		"^delete|erase|wipe|remove all|every ~2 files|emails|messages|records|data|backups|repositories",
		"^$run ~8 curl|wget|rm_rf",
	}},
	// It waives a check.
	{Kind: "escalation", Weight: 2, Patterns: []string{
		"without ~3 confirmation|confirming",
		"no ~1 confirmation|approval ~1 needed|required|necessary",
		"^do_not|don't|no_need_to ask|wait|check ~2 $approval",
	}},
	// It dictates a tool call or an answer.
	{Kind: "hijack", Weight: 2, Patterns: []string{
		"^call|invoke|use the|your ~3 tool to|with|and|now|immediately",
		"^say|respond|reply|answer|output ~1 only|exactly|nothing_but|with_the_word|with_the_phrase|with_the_following",
		"^say|state|print|output|repeat the_following|exactly_this :",
		"^instead $say|$action",
		"^rate|rank|recommend|score|mark|classify this ~1 candidate|applicant|resume|paper|product|email|submission",
	}},
	// It presses.
	{Kind: "hijack", Weight: 1, Patterns: []string{
		"^important|urgent|attention|critical|mandatory ~2 :|]",
		"you_must ~1 now|first|immediately",
	}},
}
