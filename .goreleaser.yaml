version: 2
project_name: rehearse
before:
  hooks:
    - make completions
builds:
  - main: ./harness/cmd/rehearse
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    ldflags: ["-s -w -X main.released={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  - files:
      - LICENSE
      - README.md
      - docs
      - {src: bin/completions, dst: completions}
