version: "2"
run:
  build-tags: [interop]
  allow-serial-runners: true
  timeout: 20m
linters:
  default: standard
  enable: [errorlint, gocritic, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    errcheck:
      exclude-functions:
        - (io.Writer).Write
        - (net/http.ResponseWriter).Write
        - io.WriteString
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
