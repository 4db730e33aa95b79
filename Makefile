export CGO_ENABLED ?= 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)
FUZZTIME ?= 2m
INTEROP = $(shell grep -rl --include='*_test.go' '^//go:build interop' internal | xargs -n1 dirname | sort -u | sed 's,^,./,')

.PHONY: build test race interop lint cross bench fuzz soak mutate

build:
	go build -o bin/sentproof ./cmd/sentproof

# Needs only Go.
test:
	go test ./...

race:
	CGO_ENABLED=1 go test -race -shuffle=on -timeout 30m ./...

# Needs the programs that .ci/install installs, and ../shared/corpus.
interop:
	go test -tags interop -count=1 -timeout 30m $(INTEROP)

lint:
	go vet -tags interop ./...
	go mod tidy -diff
	golangci-lint run --timeout 20m

cross:
	GOOS=darwin GOARCH=arm64 go build -o bin/sentproof-darwin-arm64 ./cmd/sentproof
	GOOS=windows GOARCH=amd64 go build -o bin/sentproof-windows-amd64.exe ./cmd/sentproof

bench: build
	.ci/install-peers
	go test -run '^$$' -bench 'Diagnose|Decode' -benchtime 3x ./inbox ./internal/verdict/diagnose/gather
	go run ./internal/dev/bench

fuzz:
	@set -e; git grep '^func Fuzz' -- '*_test.go' | sed -E 's,/[^/]*:func ([^(]*).*, \1,' | while read -r dir target; do \
		echo "$$dir $$target"; go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s "./$$dir"; \
	done

soak:
	CGO_ENABLED=1 go test -race -shuffle=on -count=30 -timeout 3h ./...

mutate:
	.ci/mutate
