export CGO_ENABLED ?= 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# Without paths in them, tests and packages share their compiled code.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
# The linter's cache holds paths, so one that another checkout has filled gives wrong findings.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
# Many tests wait for a deadline, so more run at once than there are cores. Vetting is left to lint.
TEST = go test -vet=off -p 4 -parallel 6
FUZZTIME ?= 2m
INTEROP = $(shell grep -rl --include='*_test.go' '^//go:build interop' internal | xargs -n1 dirname | sort -u | sed 's,^,./,')

.PHONY: build test race interop lint clients dist dist-sample dist-check bench fuzz soak mutate

build:
	go build -o bin/sentproof ./cmd/sentproof

# Needs only Go.
test:
	$(TEST) ./...

race:
	CGO_ENABLED=1 $(TEST) -race -shuffle=on -timeout 30m ./...

# Needs the programs that .ci/install installs, and ../shared/corpus.
interop:
	$(TEST) -tags interop -count=1 -timeout 30m $(INTEROP)

lint:
	go vet -tags interop ./...
	go mod tidy -diff
	GOGC=300 golangci-lint run --timeout 20m

clients:
	.ci/clients

# PLATFORMS and VERSION choose what is built; see docs/install.md.
dist:
	packaging/dist

dist-sample:
	PLATFORMS="linux/amd64 darwin/arm64 windows/amd64" packaging/dist

dist-check: dist-sample
	.ci/dist-check

bench: build
	.ci/install-peers
	go test -run '^$$' -bench 'Decode|Spans|Vars' ./inbox ./harness ./internal/scenario
	go test -run '^$$' -bench 'Diagnose|Judge|MailSteps|TestsOn' -benchtime 3x ./harness ./internal/verdict/...
	go test -run '^TestReminderFlow$$' -count 5 -v ./harness
	go test -tags interop -run '^$$' -bench ExploreShop -benchtime 3x ./internal/dev/interop
	.ci/bench-clients
	go run ./internal/dev/bench

fuzz:
	@set -e; git grep '^func Fuzz' -- '*_test.go' | sed -E 's,/[^/]*:func ([^(]*).*, \1,' | while read -r dir target; do \
		echo "$$dir $$target"; go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s "./$$dir"; \
	done

soak:
	CGO_ENABLED=1 go test -race -shuffle=on -count=30 -timeout 6h ./...
	go test -tags interop,soak -count=1 -timeout 2h -v -run TestSoakExplore ./internal/dev/interop

mutate:
	.ci/mutate
