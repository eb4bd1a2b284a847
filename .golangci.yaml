version: "2"
run:
  build-tags: [e2e, release, soak]
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, nilerr, noctx, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kube-rehearse/rehearse]
