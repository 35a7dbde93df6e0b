version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, gosec, lll, misspell, nilerr, noctx, nolintlint, revive, rowserrcheck, unconvert, unparam, usetesting]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    lll:
      line-length: 140
      tab-width: 4
    gosec:
      excludes:
        - G301 # a table's folders and files follow the umask, as other engines' do
        - G304 # opening the file that a caller names is the job
        - G703 # likewise
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer ([\w.]+\.Close|os\.RemoveAll)\('
      - linters: [staticcheck] # it knows only encoding/json's options, and these are json/v2's
        text: 'SA5008.*`embed`'
      - linters: [revive] # catalog.Catalog and core.Source document the methods that implement them
        path: '^internal/core/'
        text: 'exported method (Catalog|Instance)\.\w+ should have comment'
      - linters: [gosec]
        path: '_test\.go$|internal/testing/'
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/lakedial/lakedial]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
