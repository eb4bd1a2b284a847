# What the workflows run. Inputs come as $INPUT_* in the environment, and neither Make nor a shell expands them.
NIGHTLY ?= $(filter-out scenarios/lab,$(wildcard scenarios/*))
GORELEASER ?= goreleaser
ACTION := .github/actions/rehearse/run

.PHONY: ci-plan ci-run ci-merge completions dist release-test release

ci-plan: build
	matrix=$$(bin/rehearse list --format github $(NIGHTLY)) && \
		printf '%s\n' "matrix=$$matrix" 'paths<<END' $(NIGHTLY) END >>"$${GITHUB_OUTPUT:-/dev/stdout}"

ci-run: build
	$(ACTION) "$${INPUT_COMMAND:-run}"

# Tonight's report, pass or fail, is tomorrow's baseline.
ci-merge: build
	INPUT_PATHS=rehearse-out/shards INPUT_OUT=rehearse-out/night INPUT_BASELINE=$(dir $(wildcard rehearse-out/baseline/report.json)) \
		$(ACTION) report; code=$$?; \
		mkdir -p rehearse-out/baseline && cp rehearse-out/night/report.json rehearse-out/baseline && exit $$code

completions: build
	mkdir -p bin/completions
	for shell in bash zsh fish; do bin/rehearse completion $$shell >bin/completions/rehearse.$$shell || exit; done

dist:
	$(GORELEASER) release --snapshot --clean

release-test: dist
	fixtures/with-engine widget go test -tags e2e,release ./e2e -count=1 -v -timeout 1h -run TestInstall

release:
	$(GORELEASER) release --clean
