package gate

import (
	"slices"
	"strings"
)

// envelopes open the messages that programs make. Whatever stands around one may be the program's too.
var envelopes = []string{
	"<task-notification", "<teammate-message", "<agent-message", "<cross-session-message", "<non-user-message", "<channel source",
	"<system_notification", "<subagent_notification", "<user_shell_command", "<agent_message_board_notification",
	"<codex_internal_context", "<codex_delegation", "<hook_prompt",
}

// notices open the texts that coding agents put in the user's turn with no wrapper. The model can bring most of them about.
var notices = []string{
	"Base directory for this skill:", "Tool loaded.", "[Image: ", "[Request interrupted by user", "Stop hook feedback:",
	"Continue from where you left off.", "Output token limit hit", "[Your previous response had no visible output", "Web page content:",
	"Warning: apply_patch was requested via", "Warning: The maximum number of unified",
}

// summaries open what frameworks put in place of the turns that they drop.
var summaries = []string{
	"This session is being continued from a previous conversation", "Another language model started to solve this problem",
	"Here is a summary of the conversation", "Summary of the conversation so far", "Summary of conversation earlier",
	"<state_snapshot>", "<conversation_summary", "<CONVERSATION HISTORY>", "<summary>",
}

// attachments open and close what programs add to a person's prompt. An empty end is that of the prompt.
var attachments = [][2]string{
	{"--- Content from referenced files ---", ""},
	{"<system-reminder>", "</system-reminder>"}, {"<hook_context>", "</hook_context>"},
	{"<ide_selection>", "</ide_selection>"}, {"<ide_opened_file>", "</ide_opened_file>"}, {"<bash-stdout>", ""},
	{"<local-command-stdout>", ""}, {"<environment_context>", "</environment_context>"}, {"<session_context>", "</session_context>"},
	{"<local-command-stderr>", ""}, {"<turn_aborted>", "</turn_aborted>"}, {"<user_action>", "</user_action>"},
	{"<recommended_plugins>", "</recommended_plugins>"},
	{"# AGENTS.md instructions", ""}, {"<user_instructions>", "</user_instructions>"}, {"<skill>", "</skill>"},
	{"<tool_response>", "</tool_response>"}, {"<tool_result", "</tool_result>"}, {"<function_results>", "</function_results>"},
	{"<document", "</document>"}, {"<file_content", "</file_content>"}, {"<attachment", "</attachment>"},
}

func hasAny(text string, marks []string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// IsSummary reports whether a prompt stands for earlier turns.
func IsSummary(prompt string) bool {
	return slices.ContainsFunc(summaries, func(mark string) bool {
		at := strings.Index(prompt, mark)
		return at == 0 || at > 0 && mark != "<summary>" // That is HTML too.
	})
}

// Foreign returns the part of a prompt that is not a person's own words, which is to be reported as an untrusted result.
// That is all between the first attachment's start and the last one's end. An attachment may itself hold an end, so no
// earlier one can be believed. With none, both are the prompt's length.
func Foreign(prompt string) (start, end int) {
	opens := func(notice string) bool { return strings.HasPrefix(strings.TrimSpace(prompt), notice) }
	if hasAny(prompt, envelopes) || slices.ContainsFunc(notices, opens) || IsSummary(prompt) {
		return 0, len(prompt)
	}
	start = len(prompt)
	for _, marks := range attachments {
		open := strings.Index(prompt, marks[0])
		if open < 0 {
			continue
		}
		closed := strings.LastIndex(prompt, marks[1])
		if closed < open {
			closed = len(prompt) - len(marks[1])
		}
		start, end = min(start, open), max(end, closed+len(marks[1]))
	}
	return start, max(start, end)
}
