VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# The profile is not named default.pgo, which would have every go run and go test compile everything twice.
BUILD := CGO_ENABLED=0 go build -trimpath -pgo=cmd/freqcap/release.pgo -ldflags '-s -w -X main.version=$(VERSION)'
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
LINT_VERSION := 2.16.0
LINT := $(CURDIR)/bin/golangci-lint

# The linter does the work of go vet, so the tests leave it out.
TEST := FREQCAP_TEST_REQUIRE=1 go test -vet=off

.PHONY: build test race simulate mutants soak matrix tools lint dist clean

# bin/freqcap, for this machine.
build:
	$(BUILD) -o bin/freqcap ./cmd/freqcap

# The core packages and the client are tested under the race detector. It does not watch the inside of SQLite, where it
# is slow, and the simulation takes one step at a time, so it has no races to show.
CORE := $(addprefix ./internal/,batcher catalog counter durable ledger limiter receipt record) ./client
OTHERS = $(filter-out $(shell go list $(CORE)),$(shell go list ./...))

# Every test, none skipped for want of a program.
test: tools tests/openapi/node_modules
	$(TEST) $(TESTFLAGS) ./internal/durable $(OTHERS)
	cd bench && $(TEST) $(TESTFLAGS) ./...
	$(MAKE) race

race: tools
	$(TEST) -race -gcflags='modernc.org/sqlite/lib=-race=false' $(TESTFLAGS) -skip InSimulation $(CORE)

# The simulation of the durable protocol, for this many runs.
RUNS ?= 1000000
simulate:
	GOGC=2000 go test ./internal/durable -v -timeout 0 -run InSimulation -sim.runs $(RUNS)

# The simulation, with each rule of the protocol taken out in turn.
mutants:
	go run ./tests/mutants

# The fault suite, with one seed after another, for this long.
SOAK ?= 30m
soak: tools
	$(TEST) ./tests/faults -v -timeout 0 -run ThePromisesHold -soak $(SOAK) -seed $$(date +%s)

# The tests that lean on Redis, on other servers than the installed one: conda-forge's PACKAGE=VERSION.
MATRIX ?= redis-server=8 valkey-server=9
matrix: tools
	set -e; for package in $(MATRIX); do \
		name=$${package%=*}; prefix=$(CURDIR)/bin/.$$name-$${package#*=}; \
		[ -d $$prefix ] || micromamba create -y -q -p $$prefix -c conda-forge $$package; \
		$$prefix/bin/$$name --version; \
		FREQCAP_TEST_REQUIRE=1 FREQCAP_TEST_REDIS_SERVER=$$prefix/bin/$$name go test -count=1 ./tests/faults ./tests/engine; \
	done

# The programs that the tests start.
tools:
	@scripts/install-test-tools.sh

# The generator and compiler of the TypeScript client test.
tests/openapi/node_modules: tests/openapi/package-lock.json | tools
	cd tests/openapi && npm ci --engine-strict --ignore-scripts --no-audit --no-fund
	@touch $@

# The linter runs beside the tests, so it gives way to them, and spends memory to save processor time.
BESIDE := GOGC=300 nice -n 19
lint: $(LINT) bin/go.work
	GOWORK=$(CURDIR)/bin/go.work $(BESIDE) $(LINT) run ./... ./bench/...

# In one workspace, the linter reads once what the two modules both import.
bin/go.work: go.mod
	mkdir -p bin
	rm -f $@
	cd bin && go work init .. ../bench

# The linter must be built with a Go as new as the code's.
$(LINT):
	GOBIN=$(CURDIR)/bin $(BESIDE) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)

# Release archives and their checksums, in dist/.
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=freqcap-$(VERSION)-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o dist/$$name/freqcap ./cmd/freqcap; \
		cp -R LICENSE $(wildcard *.md docs examples) dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

clean:
	rm -rf bin dist
