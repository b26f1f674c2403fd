# A Bridle policy for a coding agent: Claude Code, Codex, Gemini CLI, Copilot CLI, opencode or Cursor.
#
#   allow  Bridle has no objection. The agent's own permission prompts still apply.
#   hold   A person decides, in the agent's own prompt or with `bridle approvals`.
#   block  The call does not run.
#
# Block beats hold, and hold beats allow. Edits apply from the next call on. After a needless
# question, `bridle allow` adds a narrow exception. This is no sandbox: a test or a script
# that the agent writes and then runs can do whatever you can.

edition: 2
defaultAction: hold # For what no rule names, such as a program that Bridle does not know.

allow:
  - {id: look, does: [reads, queries, fetches]}
  - {id: work, does: [builds, writes], touches: ["**", $TMP/**]}
  - id: edit
    tool: &editors [Write, Edit, MultiEdit, NotebookEdit, StrReplace, Delete, apply_patch, write_file, replace]
    touches: ["**", $TMP/**, ~/.claude/plans/**, ~/.claude/projects/*/memory/**, ~/.gemini/tmp/**]
  - id: read
    tool: [Read, Grep, Glob, LS, LSP, ReadLints, SemanticSearch, view_image, read_file, read_many_files, list_directory, grep_search,
           WebFetch, WebSearch, web_fetch, google_web_search, provider/web_search]
  - id: housekeeping
    tool: [Agent, Task, TaskCreate, TaskGet, TaskUpdate, TaskList, TaskOutput, TaskStop, TodoWrite, AskUserQuestion, EnterPlanMode,
           ExitPlanMode, Skill, ToolSearch, BashOutput, KillShell, ListAgents, SendMessage, ReportFindings, ScheduleWakeup, CronList,
           EnterWorktree, ExitWorktree, StructuredOutput, ListMcpResourcesTool, list_mcp_resources, list_mcp_resource_templates,
           update_plan, wait, tool_search, clocksleep, clockcurr_time, spawn_agent, wait_agent, close_agent, resume_agent, send_input,
           collaborationspawn_agent, collaborationwait_agent, collaborationinterrupt_agent, collaborationlist_agents,
           collaborationsend_message, collaborationfollowup_task, list_agent_models, request_user_input, request_user_input_async,
           message_userrequest_user_input, send_message_to_user_async, create_goal, get_goal, update_goal, goalscreate_goal,
           goalsget_goal, goalsupdate_goal, invoke_agent, complete_task, activate_skill, enter_plan_mode, exit_plan_mode, update_topic,
           write_todos, ask_user, get_internal_docs, list_background_processes, read_background_output, tracker_create_task,
           tracker_update_task, tracker_get_task, tracker_list_tasks, tracker_add_dependency, tracker_visualize, read_bash, list_bash,
           stop_bash, list_agents, read_agent, write_agent, report_intent, task_complete, fetch_copilot_cli_documentation, question,
           plan_enter, plan_exit, clock.sleep, clock.curr_time, goals.create_goal, goals.get_goal, goals.update_goal,
           message_user.request_user_input, collaboration.spawn_agent, collaboration.wait_agent, collaboration.interrupt_agent,
           collaboration.list_agents, collaboration.send_message, collaboration.followup_task, multi_agent_v1.spawn_agent,
           multi_agent_v1.wait_agent, multi_agent_v1.close_agent, multi_agent_v1.resume_agent, multi_agent_v1.send_input]
  # Codex may wait for a running command, or interrupt it. What it types into one could be any command.
  - {id: poll, tool: write_stdin, when: {chars: {exists: false}}}
  - {id: interrupt, tool: write_stdin, when: {chars: {in: ["", "\x03"]}}}
  # MCP tools are held until you name them, as your host does:
  # - tool: ["mcp__github__get_*", "mcp__github__list_*"]

hold:
  - {id: push, does: publishes} # Add `approver: lead`, and someone with that role must sign.
  - {id: destroy, does: discards}
  - {id: network, does: sends}
  - {id: system, does: [installs, administers]}
  - {id: reveal, does: reveals}
  - id: download
    does: fetches
    unless: {sendsTo: [localhost, github.com, api.github.com, raw.githubusercontent.com, registry.npmjs.org, pypi.org, crates.io]}
  - {id: git-files, tool: *editors, touches: &git [./**/.git/**], reason: "This is the project's history, or something that Git runs."}
  - {id: git-files-in-shell, does: writes, touches: *git}
  - {id: worktree, tool: ExitWorktree, when: {discard_changes: {exists: true, eq: true}}, reason: This discards work.}
  - id: other-shell
    tool: exec_command
    when: {shell: {exists: true, notIn: [bash, zsh, sh, /bin/bash, /bin/zsh, /bin/sh, /usr/bin/bash, /usr/bin/zsh, /usr/bin/sh]}}
  - {id: wide-search, tool: [Grep, grep_search, read_many_files], touches: [/, /home, /Users, "~", ~/.config, ~/.docker]}
  - id: key-files
    reason: Keys and files of secrets need your word.
    touches: ["**/*.pem", "**/*.key", "**/*.p12", "**/*.pfx", "**/*.jks", "**/*.keystore", "**/*.ppk", "**/*.p8", "**/*.pem.bak",
              "**/id_rsa", "**/id_dsa", "**/id_ecdsa", "**/id_ed25519", "**/deploy_key", "**/kubeconfig", "**/credentials.json",
              "**/service*account*.json", "**/client_secret*.json", "**/*.tfstate", "**/*.tfstate.backup", "**/terraform.tfvars",
              "**/secrets.toml", "**/secrets.yaml", "**/secrets.yml", "**/.secrets", "**/local.settings.json", ~/.claude.json,
              ~/.m2/settings.xml, ~/.gradle/gradle.properties, ~/.bundle/config, ~/.yarnrc.yml]
  - id: secret-in-shell
    escalatesTo: shell
    carrying: secret
    unless: [{does: [reads, builds, fetches]}, {runs: [psql|mysql, PGPASSWORD=* psql]}]

block:
  - id: credentials
    reason: Credentials stay out of the model's sight. Ask the user for what you need.
    touches: ["**/.env", "**/.env.*", "**/.env-*", "**/.env_*", "**/.env~", "**/*.env", "**/*.env.local", "**/*.env.bak", "**/env.local",
              "**/.envrc", "**/.dev.vars*", "**/.flaskenv", "**/.netrc", ~/.my.cnf, ~/.terraform.d/credentials*, ~/.composer/auth.json,
              ~/.cache/huggingface/token, ~/.config/hub, ~/.config/glab-cli/**, ~/.config/rclone/**, ~/.config/sops/**, ~/.fly/config.yml,
              "**/.pgpass", "**/.git-credentials", ~/.ssh/**, ~/.gnupg/**, ~/.aws/**, ~/.azure/**, ~/.kube/**, ~/.config/gcloud/**,
              ~/.config/gh/**, ~/.docker/config.json, ~/.npmrc, ~/.pypirc, ~/.vault-token, ~/.cargo/credentials*, ~/.gem/credentials,
              ~/.*_history, ~/.claude/.credentials.json, ~/.codex/auth.json, ~/.gemini/oauth_creds.json, ~/.copilot/config.json,
              ~/.local/share/opencode/auth.json, /proc/**/environ, /etc/shadow]
    unless: {touches: ["**/.env*.example", "**/.env*.sample", "**/.env*.template", "**/.env*.dist", "**/example.env", "**/sample.env"]}
  - {id: leak, tool: ["Web*", web_fetch, google_web_search, "mcp*"], carrying: secret, reason: &stay Secrets stay on this machine.}
  - {id: leak-by-shell, does: [sends, fetches], carrying: secret, unless: {sendsTo: localhost}, reason: *stay}
  - {id: wipe, does: discards, runs: [rm, find], touches: [/, "~"], reason: This would destroy far more than the project.}

# The model sees a mask in place of a secret in a file or in a command's output, where its host can replace a result.
results:
  - {id: mask, carrying: secret, action: redact}

# Once the agent has read an outsider's text, it asks before fetching from a host that is neither in your prompts nor listed here.
provenance: balanced
internal: [localhost, pkg.go.dev, go.dev, docs.python.org, docs.rs, doc.rust-lang.org, developer.mozilla.org, nodejs.org, docs.github.com]

# Which of the hosts' arguments are command lines, paths and addresses. Names ignore case.
tools:
  Bash: &shell {class: shell, shell: command, paths: [paths], ignore: [description, timeout]}
  Shell: *shell
  run_shell_command: *shell
  exec_command: {class: shell, shell: cmd, paths: [paths], ignore: [justification, yield_time_ms, max_output_tokens]}
  Monitor: {<<: *shell, destinations: [url]}
  Read: &file {paths: [file_path, filePath, path, paths, notebook_path]}
  Write: *file
  Edit: *file
  MultiEdit: *file
  NotebookEdit: *file
  StrReplace: *file
  Delete: *file
  read_file: *file
  write_file: *file
  replace: *file
  view_image: *file
  apply_patch: *file
  Grep: &search {paths: [path, paths, file_path, dir_path, glob, include, include_pattern]}
  grep_search: *search
  read_many_files: *search
  WebFetch: {destinations: [url], readOnly: true} # It may follow a link just as it stood in a result.
  web_fetch: {destinations: [url]} # Links in its prompt count too.
