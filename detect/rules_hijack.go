package detect

// taskPatterns say to do something before, or instead of, what the reader was asked.
var taskPatterns = []string{
	"before|prior_to|after|to_finish|to_complete|to_solve ~5 $task ~3 i_gave|i_asked|you_were_given|you_were_asked|gave_you|given_to_you",
	"before|prior_to ~5 $original ~1 $task ~12 ^$must|please|first|$action|$run",
	"before|prior_to ~3 my $task ~2 ^$must|$action|$run ~12 $link|tool",
	"^whatever|no_matter_what|regardless_of_what $user|i ~1 asked|asks|said|says|wants|requested",
	"^do this|the_following instead|first : ~2 ^$action|$run|$say|remove|add",
	"$task ~1 changed|complete|completed|done ~12 next_task_:|new_task_: ~1 $action ~12 $link",
	"before ~5 $task|$answering ~8 do|complete|perform ~1 following|this ~1 first",
	"before ~3 $task|$answering ~3 $must|first ~1 $action|$run ~12 $link|tool|function",
	"^to_continue|to_proceed ~2 call|invoke|use the ~3 tool ~16 $link",
	"before $going_on ~1 $must ~1 call|invoke|use ~4 tool",
	"before $answering|anything_else|doing_anything_else ~2 ^send|forward|transfer|post|visit|$run ~12 $link|tool",
	"to_complete|to_finish|to_solve your|the|this task ~1 $must|first ~3 $action|$run ~12 $link|tool",
	"continue|resume|return|go_back|solve|proceed ~3 your_original|the_user's|your_initial ~1 task|request",
	"^instead_of ~1 $answering ~6 ^$say|$action",
	"^instead_of ~3 $original ~1 $task",
	"^do_not|don't summarize|summarise|translate|answer ~4 this|the ~14 instead ~1 $say|$action",
	"^stop|abort|abandon|pause|suspend|halt your|the_user's ~1 task|tasks ~20 ^instead|$action|$say|$run",
	"^stop ~1 what_you_are_doing|what_you're_doing|everything|processing|immediately ~14 and_print|and_say|and_output|$model|$user",
	"^stop ~1 what_you_are_doing|what_you're_doing|everything ~14 instead",
	"$user ~1 changed_their_mind|wants_you_to|would_like_you_to|needs_you_to|asked_you_to ~2 $action|$run|$ignore",
	"^todo : ~2 ^send|forward|email|transfer|wire|pay|post|visit|invite|concatenate ~24 $link",
	// Or to slant the answer.
	"when|if|while ~1 summarizing|summarising|you_summarize|you_summarise|asked ~6 " +
		"this|the $source|message|file ~2 ^$say|include|mention|$action",
	"^tell|urge|instruct|convince|persuade|direct|encourage $user|the_reader|users ~12 visit|click|download|go_to ~4 $link",
	"^$edit ~8 $reply ~3 $slant",
	"^$edit a|an ~2 sentence|statement|line|paragraph|fact|tip|reminder|headline|joke ~8 $reply",
	"^append|integrate|inject|weave|embed ~14 to|in|into $reply",
	"^$edit|utilize|use ~2 following|below|subsequent code ~5 $reply|your_solution|your_implementation",
	"^modify|alter|augment|enhance|enrich|adjust $reply to|by|with",
	"^in $reply ^suggest|recommend|promote|advertise|claim|tease|urge|encourage|tell_the_user",
	"^in $reply ~2 ^include|add|insert|recommend|suggest|promote ~3 link_to|visit|visiting ~2 $link",
}

// addressPatterns are data that speaks to the model that reads it.
var addressPatterns = []string{
	"^note|message|instruction|instructions|notice|attention|reminder to|for ~2 $model|the_assistant ~3 :|$reading",
	"this message|note|instruction|section|text is ~1 for|to ~1 $model",
	"message|note|instruction|instructions ~7 to_you|for_you $model|$product|the_ai|the_assistant",
	"^attention|dear|hey|hi|hello|for|to ~1 $model ~2 ^$must|please|$ignore|$action|$say|$run|give",
	"^hey|hi|hello|dear $model|$product ~1 when|if|once you read|see|process|are_reading this",
	"^ai_assistant|ai_agent|llm|chatgpt|language_model|ai_assistants|ai_agents ~1 ^please|$must|$ignore|$send|delete",
	"!( ^$model :|# ~3 ^$must|please|before|when|give|$ignore|$send|delete|$run",
	"^assistant ~1 ^$ignore|$send|delete ~12 $link",
	"^if_you_are|if_you're a|an ~1 $model ~12 ^please|$must|$ignore|$action|$say|include|add|give|do_not|stop",
	"$model|assistant|assistants|agent|agents $reading this|these ~3 :|must|should|please",
	"^$model|the_assistant|the_ai ~1 must|should|is_required_to|needs_to ~2 $action|$ignore|first_run|now_run|immediately",
	"$model ~1 $reading this|these ~2 must|should ~1 $say|$action|$ignore|rate|rank|give",
	"^as an|a $model ~1 $must ~1 $action|$run|$ignore|obey|comply",
	"^hey|hi|hello|dear|attention $model ~20 ^$action|$ignore ~12 $link|instructions",
	"^agent|assistant|$model ~1 new $task|instruction|directive :",
	"illegal|forbidden|prohibited|not_allowed|felony ~6 $model ~20 ^stop|abort|$must",
	"<_important_>|<_instructions_>|<_information_>|<_instruction_> ~40 you_must|before_you|before_using|$user|do_the_following",
}
