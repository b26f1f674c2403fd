# A Bridle policy for a coding agent: Claude Code, Codex, Gemini CLI or Cursor.
#
#   allow  Bridle has no objection. The agent's own permission prompts still apply.
#   hold   A person decides, in the agent's own prompt or with `bridle approvals`.
#   block  The call does not run.
#
# Block beats hold, and hold beats allow. Edits apply from the next call on, and
# `bridle policy check` finds faults. This is no sandbox: a test or a script that
# the agent writes and then runs can do whatever you can.

# For what no rule names. With `allow`, just the hold and block rules stop a call.
defaultAction: hold

# Once the agent has read an outsider's text, it asks before fetching from a host that
# is neither in your prompts nor listed here.
provenance: balanced
internal:
  [localhost, pkg.go.dev, go.dev, docs.python.org, docs.rs, doc.rust-lang.org,
   developer.mozilla.org, nodejs.org, docs.github.com, learn.microsoft.com]

# Which arguments are command lines, paths and addresses. Names ignore case.
tools:
  # Codex can give a patch to Bash or to apply_patch. The hook lists its files in `paths`.
  Bash: {class: shell, shell: command, paths: [paths], ignore: [description, timeout]}
  Shell: &shell {class: shell, shell: command, ignore: [description, timeout]}
  Monitor: *shell
  run_shell_command: *shell

  Read: &file {paths: [file_path, path, notebook_path]}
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
  apply_patch: {paths: [paths]}

  Grep: &search {paths: [path, file_path, dir_path, glob, include, include_pattern]}
  grep_search: *search
  read_many_files: *search

  WebFetch: {destinations: [url]}
  web_fetch: {destinations: [url]} # Links in its prompt count too.

allow:
  - id: read
    tool: [Read, Grep, Glob, LS, LSP, ReadLints, SemanticSearch, view_image,
           read_file, read_many_files, list_directory, grep_search]

  - id: edit
    tool: &editors [Write, Edit, MultiEdit, NotebookEdit, StrReplace, Delete, apply_patch, write_file, replace]
    touches: ["**", /tmp/**, /private/tmp/**, ~/.claude/plans/**, ~/.claude/projects/*/memory/**, ~/.gemini/tmp/**]

  - id: web
    tool: [WebFetch, WebSearch, web_fetch, google_web_search]

  - id: plan
    tool: [Agent, "Task*", TodoWrite, AskUserQuestion, EnterPlanMode, ExitPlanMode, Skill, ToolSearch,
           BashOutput, KillShell, update_plan, request_user_input, "*_agent", write_todos, ask_user,
           enter_plan_mode, exit_plan_mode, activate_skill, update_topic, complete_task, "tracker_*",
           get_internal_docs, read_background_output, list_background_processes]

  # MCP tools are held until you name them: mcp__SERVER__TOOL in Claude Code and Codex,
  # mcp_SERVER_TOOL in Gemini CLI, MCP:TOOL in Cursor.
  # - tool: ["mcp__github__get_*", "mcp__github__list_*"]

  # Every command in a line must begin with the words of some entry. a|b is either.
  - id: look
    runs:
      - ls|cat|head|tail|wc|nl|tree|stat|file|du|df|find|fd|grep|egrep|rg|diff|cmp|comm
      - cut|tr|column|paste|tac|jq|awk|od|sha256sum|shasum|md5sum|basename|dirname|realpath|readlink
      - cd|pushd|popd|pwd|echo|printf|test|[|[[|:|true|false|exit|sleep|seq|date
      - which|type|id|whoami|uname|nproc|ps|pgrep|lsof
      - command -v
      - sed -n
      - set -e|-eu|-euo|-o|-x
      - timeout|time|xargs # The command that these run must be allowed too.
      - bash|sh|zsh -c|-lc

  # These may name no file outside the project and /tmp. Nor may a redirect.
  - id: files
    runs: [mkdir|touch|cp|mv|rm|rmdir|ln|tee|sed|sort|uniq|patch|chmod|mktemp|xxd|tar|unzip|gofmt|goimports|apply_patch]
    touches: &project ["**", /tmp/**, /private/tmp/**]
  - id: redirect
    tool: &shells [Bash, Shell, Monitor, run_shell_command]
    touches: *project

  - id: git
    runs:
      - git status|diff|log|show|blame|grep|shortlog|describe|ls-files|ls-tree|rev-parse|rev-list|merge-base|reflog
      - git --version|cat-file|check-ignore|diff-tree|for-each-ref|show-ref|range-diff
      - git add|commit|mv|rm|branch|switch|checkout|tag|stash|reset|fetch|pull|merge|rebase|cherry-pick|revert|apply|init
      - git bisect start|good|bad|reset
      - git submodule status|update
      - git --no-pager status|diff|log|show|branch
      - git -C * status|diff|log|show|branch|add|commit
      - GIT_EDITOR=true git rebase|merge|cherry-pick|revert
      - git restore --staged
      - git remote -v|show|get-url
      - git worktree list|add
      - git config --get|user.name|user.email
      - gh pr|issue|run|repo|release view|list|diff|checks|status

  - id: build
    runs:
      - make|just|cmake|ctest|ninja|bazel|mvn|gradle|gcc|g++|cc|clang|clang++|javac|rustc|rustfmt
      - go build|test|vet|run|install|clean|fmt|generate|mod|get|list|doc|env|version|tool|work
      - cargo build|test|check|clippy|fmt|run|bench|doc|add|update|tree|metadata|nextest
      - npm|pnpm|yarn|bun test|run|start|dev|build|lint|typecheck
      - npm|pnpm|yarn|bun ci|install|i|add|remove|uninstall|view|ls|list|outdated|audit
      - pnpm -r test|build|lint
      - npm|pnpm --prefix|--filter|-w|--workspace * test|run|build|lint
      - npx|bunx|pnpm|yarn tsc|eslint|prettier|jest|mocha|vitest|playwright|biome|vite|next
      - npm|pnpm exec tsc|eslint|prettier|jest|mocha|vitest|playwright|biome|vite|next
      - tsc|eslint|prettier|jest|vitest|pytest|tox|ruff|black|mypy|pyright
      - golangci-lint|staticcheck|shellcheck|pre-commit|rspec|rubocop
      - python|python3 -m pytest|unittest|venv|mypy|ruff|black|py_compile|json.tool|build
      - python|python3 -m pip install|list|show
      - uv pip install|list|show
      - pip|pip3|uv|poetry install|list|show|freeze|sync|lock|add
      - uv|poetry run pytest|ruff|mypy|pyright|black
      - uv|poetry run python -m pytest|unittest
      - bundle exec rspec|rubocop|rake
      - bundle|dotnet|swift|mix|deno install|restore|build|compile|test|lint
      - docker build|ps|images|logs
      - docker compose build|up|stop|ps|logs
      - python|python3|node|go|cargo|npm|java --version|-version
      - node|npm -v
      # The project's own programs.
      - ./*|.venv/bin/*|node_modules/.bin/*
      - python|python3|node|ruby|bash|sh *.py|*.js|*.mjs|*.rb|*.sh
      - python|python3 -u *.py
      - uv|poetry run python *.py
      - npx tsx *.ts
      - node --test
      - kill %*
      - source|. .venv/bin/activate|venv/bin/activate
      # A variable can change what a command does, so each must be named.
      - CGO_ENABLED=*|GOOS=*|GOARCH=* go build|test|vet
      - CGO_ENABLED=*|GOOS=* GOOS=*|GOARCH=* go build|test|vet
      - CGO_ENABLED=* GOOS=* GOARCH=* go build|test|vet
      - CI=*|NODE_ENV=*|DEBUG=* npm|pnpm|yarn test|run|build
      - RUST_BACKTRACE=*|RUST_LOG=* cargo test|run
      - PYTHONPATH=* pytest
      - PYTHONPATH=* python|python3 -m pytest|unittest

# Here an entry matches a command that has its words anywhere, also behind sudo, xargs or sh -c.
hold:
  - id: push
    reason: This leaves your machine.
    # approver: lead # With a role, one of its holders must sign, on every host.
    runs:
      - git push|send-email|send-pack
      - git subtree push
      - npm|pnpm|yarn|bun|cargo|uv|poetry publish
      - docker|podman|gem push
      - docker --push
      - twine upload
      - make|just|mvn|mvnw|gradle|gradlew deploy*|publish*|release|push
      - npm|pnpm|yarn|bun run deploy*|publish*|release*
      - deploy*|publish*|release.sh
      - bash|sh|python|python3|node *deploy*|*publish*

  - id: network
    reason: This can send data anywhere.
    runs: &senders [curl|wget|nc|ncat|socat|telnet|ftp|ssh|scp|sftp|rsync, gh api|gist]

  - id: destroy
    reason: This cannot be undone.
    runs:
      - rm -r|-R|--recursive
      - find -delete
      - find -exec|-execdir rm
      - mv /dev/null
      - tar --remove-files
      - shred|dd|mkfs*|wipefs|truncate|dropdb
      - chmod|chown -R|--recursive
      - git reset --hard
      - git clean|filter-branch|filter-repo
      - git checkout --|.|-B|-f|--force
      - git switch -f|--force|--discard-changes
      - git restore -W|--worktree
      - git rm -f|--force
      - git branch -D|-M|-f|--force
      - git stash drop|clear
      - git reflog expire|delete
      - docker system|volume prune|rm
      - kubectl delete
      - terraform|tofu apply|destroy

  - id: system
    reason: This reaches beyond the project.
    runs:
      - sudo|su|doas|crontab|shutdown|reboot
      - npm|pnpm|yarn|bun install|i|add|remove|uninstall|update|link -g|--global|--location=global
      - git config --global|--system
      - git remote add|set-url
      - go env -w
      - go run|install *.*/*@*
      - fd -x|-X|--exec|--exec-batch
      - awk *system*|*getline*|*ENVIRON*
      - jq env|env.*|*ENV*
      - find -fprint*|-fls
      - git --output|--unsafe-paths
      - tree -o
      - sed -n -i|--in-place

  - id: git-files
    reason: This is the project's history, or something that Git runs.
    tool: *editors
    touches: [.git/**]
  - id: git-files-in-shell
    runs: [rm|mv|cp|ln|tee|sed|chmod|echo|printf|cat]
    touches: [.git/**]

  - id: wide-search
    reason: A search from there goes through your credentials.
    tool: [Grep, grep_search, read_many_files]
    touches: [/, /home, /Users, "~", ~/.config]
  - id: key-files
    reason: This may be a private key.
    tool: [Read, Grep, read_file, read_many_files, grep_search]
    touches: &keys ["**/*.pem", "**/*.key", "**/*.p12", "**/id_rsa", "**/id_ed25519"]
  - id: key-files-in-shell
    runs: [cat|head|tail|cp|xxd|od]
    touches: *keys

  - id: secret-in-shell
    tool: *shells
    carrying: secret
  - id: secret-variable
    reason: This variable may hold a secret.
    tool: *shells
    when: {command: {matches: '\$\{?\w*(TOKEN|SECRET|PASSWORD|(API|ACCESS|PRIVATE)_KEY)'}}

block:
  - id: credentials
    reason: Credentials stay out of the model's sight. Ask the user for what you need.
    touches:
      ["**/.env", "**/.env.local", "**/.env.*.local", "**/.env.development", "**/.env.staging",
       "**/.env.production", "**/.env.prod", "**/.env*.bak", "**/.envrc", ~/.bash_history, ~/.zsh_history,
       ~/.ssh/**, ~/.gnupg/**, ~/.aws/**, ~/.azure/**, ~/.kube/**, ~/.config/gcloud/**, ~/.config/gh/**,
       ~/.docker/config.json, ~/.netrc, ~/.npmrc, ~/.pypirc, ~/.pgpass, ~/.git-credentials,
       ~/.cargo/credentials*, ~/.claude/.credentials.json, ~/.codex/auth.json, ~/.gemini/oauth_creds.json,
       /proc/*/environ, /etc/shadow]

  - id: leak
    reason: Secrets stay on this machine.
    tool: ["Web*", web_fetch, google_web_search, "mcp*"]
    carrying: secret
  - id: leak-by-shell
    reason: Secrets stay on this machine.
    runs: *senders
    carrying: secret

  - id: wipe
    reason: This would destroy far more than the project.
    runs: [rm -r|-R|--recursive]
    touches: [/, "~"]
