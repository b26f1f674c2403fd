version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - lll
    - misspell
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
  exclusions:
    rules:
      - {linters: [lll], path: _test\.go} # Their tables read best with a case to a line.
      - {linters: [lll], source: 'help:"'} # A struct's tag cannot be wrapped.
  settings:
    lll:
      line-length: 140
    errcheck:
      # Printing for people, and closing what was only read, have no better course on failure.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.Closer).Close
        - (*os.File).Close
        - (net.Listener).Close
        - (*database/sql.Rows).Close
        - (*database/sql.Stmt).Close
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
