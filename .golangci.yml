version: "2"
linters:
  default: standard
  enable: [errorlint, gocognit, lll, nestif, nolintlint, revive, unconvert, unparam]
  settings:
    errcheck:
      # Nothing is lost when closing something that was only read fails.
      exclude-functions: ["(io.Closer).Close", "(*os.File).Close"]
    gocognit:
      min-complexity: 30
    lll:
      line-length: 140
      tab-width: 4
    nestif:
      min-complexity: 6
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A paragraph of a cause's manual page is one line, which the report wraps.
      - path: internal/cause/
        linters: [lll]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
  uniq-by-line: false
