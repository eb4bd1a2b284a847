# Static binaries throughout, so that the command, the fixtures and the linter share one build cache.
export CGO_ENABLED := 0

# Other projects' files and recorded logs, for the tests that need them. See docs/development.md.
REHEARSE_TESTDATA ?= $(abspath $(wildcard ../shared))
REHEARSE_MIRROR ?= $(if $(SCENARIOS),,$(wildcard $(REHEARSE_TESTDATA)/upstream/mirror))
export REHEARSE_TESTDATA REHEARSE_MIRROR SCENARIOS

# How many clusters the tests run at a time, and which tests. The parts are in e2e/parts_test.go.
PARALLEL ?= 2
PART ?=
RUN ?= $(if $(SCENARIOS),TestScenarios,.)
GOLANGCI_LINT ?= golangci-lint
# The linter's cache holds absolute paths, so one that another checkout filled reports that checkout's files.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache
ACTIONLINT ?= actionlint
E2E := e2e/run -test.parallel $(PARALLEL)
# The packages that start a goroutine.
CONCURRENT = $(sort $(dir $(shell grep -rlE --include='*.go' --exclude='*_test.go' '^\s*go |\.(Go|AfterFunc)\b' harness)))
RECORD_OUT := rehearse-out/record
REGRESSIONS := scenarios/lab/regressions
CHECKS := scenarios/lab/checks

.PHONY: build demo test unit cover race e2e e2e-tools record record-tools soak bench lint images lab-images schema docs

build:
	go build -o bin/rehearse ./harness/cmd/rehearse

demo: build
	fixtures/with-engine apiserver bin/rehearse run --out rehearse-out/demo \
		$(REGRESSIONS)/kubespray-12487.yaml $(REGRESSIONS)/kubespray-12487-fixed.yaml

# The recordings cover most checks, but no network probe. These four show that a real run still gets that far.
test: cover build
	SCENARIOS=$(CHECKS)/clean-helm.yaml:$(CHECKS)/budgets.yaml:$(CHECKS)/revoked.yaml:$(CHECKS)/network.yaml \
		$(E2E) -test.run TestScenarios

unit:
	go mod download
	go test $(UNIT_FLAGS) ./...
	go test -tags e2e ./e2e -count=1 -run TestSuite

# Whole runs on the fake cluster cover other packages than their own. The fake itself is not counted.
cover: UNIT_FLAGS = -coverpkg=$$(go list ./harness/... | grep -v /fakecluster | paste -sd,) -coverprofile=bin/cover.out
cover: bin unit
	@go tool cover -func=bin/cover.out | awk 'END { print "covered:", $$3; exit $$3 + 0 < 80 }'

bin:
	mkdir bin

# The two property tests only read files, and the detector would make them take most of the time.
race:
	CGO_ENABLED=1 go test -race -timeout 30m -skip 'TestEveryRandomEdit|TestNoPasswordLeaves' $(addprefix ./,$(CONCURRENT))

e2e: build
	$(E2E) -part '$(PART)' -test.run '$(RUN)'
	$(if $(PART)$(SCENARIOS)$(filter-out .,$(RUN)),,$(MAKE) e2e-tools)

# Only the lab has Flux's controllers and both Helms.
e2e-tools record-tools:
	go mod download
	fixtures/lab/lab build node-1.31 flux helm
	fixtures/lab/lab exec go test -tags e2e ./harness/internal/testing/oracle -count=1 -timeout 40m -parallel 8 \
		-run 'TestRehearseDoes/$(RUN)' $(if $(filter record-%,$@),-record)

e2e-%: build
	$(E2E) -part '$*' -test.run '$(RUN)'

# Into an empty folder, so that only what has just given its expected result is recorded.
record: build
	rm -rf $(RECORD_OUT)
	REHEARSE_OUT=$(RECORD_OUT) $(E2E) -record -part '$(PART)' -test.run '$(RUN)'
	go run ./fixtures/record $(RECORD_OUT) harness/testdata/recordings/lab

soak: build
	fixtures/with-engine --images "$$(bin/rehearse list --format images fixtures/bench/traefik.yaml)" \
		go test -tags e2e,soak ./e2e -count=1 -v -timeout 4h -parallel $(PARALLEL) -run TestSoak

bench: build
	fixtures/bench/bench $(ROWS)

lint:
	go mod tidy -diff
	go vet -tags e2e,release,soak ./...
	$(GOLANGCI_LINT) run ./...
	cd fixtures/apiserver && go vet . && $(GOLANGCI_LINT) run .
	cd fixtures/lab/programs/coredns && go vet . && $(GOLANGCI_LINT) run .
	shellcheck --external-sources --source-path=SCRIPTDIR .ci/run $(ACTION) e2e/run fixtures/build-images fixtures/with-engine fixtures/bench/bench fixtures/bench/baseline fixtures/lab/lab fixtures/lab/files/envoy --check-sourced
	$(ACTIONLINT)

images:
	fixtures/build-images

lab-images:
	fixtures/lab/lab all
	fixtures/lab/lab outside fixtures/build-images

schema:
	go run ./harness/cmd/rehearse schema >docs/scenario.schema.json

# The manual's pages of flags and fields.
docs: schema
	go test ./harness/cmd/rehearse -count=1 -run TestTheGeneratedPagesAreCurrent -write-docs

include .github/workflows.mk
