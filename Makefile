# Static binaries throughout, so that the command, the fixtures and the linter share one build cache.
export CGO_ENABLED := 0

# Other projects' files and recorded logs, for the tests that need them. See docs/development.md.
REHEARSE_TESTDATA ?= $(abspath $(wildcard ../shared))
REHEARSE_MIRROR ?= $(if $(SCENARIOS),,$(wildcard $(REHEARSE_TESTDATA)/upstream/mirror))
export REHEARSE_TESTDATA REHEARSE_MIRROR SCENARIOS

# How many clusters the tests run at a time, and which tests.
PARALLEL ?= 2
RUN ?= $(if $(SCENARIOS),TestScenarios,.)
GOLANGCI_LINT ?= golangci-lint
ACTIONLINT ?= actionlint
E2E := go test -tags e2e ./e2e -count=1 -v -timeout 4h -parallel $(PARALLEL)
REGRESSIONS := scenarios/lab/regressions
CHECKS := scenarios/lab/checks

.PHONY: build demo test unit e2e soak bench lint images lab-images schema

build:
	go build -o bin/rehearse ./harness/cmd/rehearse

demo: build
	fixtures/with-engine apiserver bin/rehearse run --out rehearse-out/demo \
		$(REGRESSIONS)/kubespray-12487.yaml $(REGRESSIONS)/kubespray-12487-fixed.yaml

# On real clusters, every check passes once and fails at least once.
test: unit
	SCENARIOS=$(CHECKS)/clean-helm.yaml:$(CHECKS)/budgets.yaml:$(CHECKS)/revoked.yaml:$(CHECKS)/network.yaml \
		fixtures/with-engine widget $(E2E) -run TestScenarios

unit:
	go mod download
	go test ./...

e2e: build
	go mod download
	LAB_IMAGES="all $(ADDONS)" fixtures/with-engine "widget apiserver operator" $(E2E) -run '$(RUN)'

soak: build
	fixtures/with-engine widget go test -tags e2e,soak ./e2e -count=1 -v -timeout 4h -run TestSoak

bench: build
	fixtures/bench/bench $(ROWS)

lint:
	go vet -tags e2e,release,soak ./...
	$(GOLANGCI_LINT) run ./...
	cd fixtures/apiserver && go vet . && $(GOLANGCI_LINT) run .
	cd fixtures/lab/programs/coredns && go vet . && $(GOLANGCI_LINT) run .
	shellcheck --external-sources --source-path=SCRIPTDIR .ci/run $(ACTION) fixtures/build-images fixtures/with-engine fixtures/bench/bench fixtures/bench/baseline fixtures/lab/lab fixtures/lab/files/envoy --check-sourced
	$(ACTIONLINT)

images:
	fixtures/build-images

lab-images:
	fixtures/lab/lab all $(ADDONS)
	fixtures/lab/lab outside fixtures/build-images

schema:
	go run ./harness/cmd/rehearse schema >docs/scenario.schema.json

include .github/workflows.mk
