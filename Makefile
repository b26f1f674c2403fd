.PHONY: build dist playground test bench microbench fuzz soak kills ci

build:
	CGO_ENABLED=0 go build -trimpath -o bin/bridle ./cmd/bridle

# A release's archives, npm packages and wheels. VERSION defaults to what git describes.
TARGETS ?= $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
dist:
	.ci/dist dist/release $(TARGETS)

playground:
	go run ./playground -out dist/playground
	GOOS=js GOARCH=wasm .ci/licences ./playground/wasm >dist/playground/THIRD-PARTY-LICENSES

test:
	go test ./...

# Compares Bridle with its peers. PostgreSQL is BRIDLE_TEST_DATABASE's, or else Debian's if that is installed.
with_postgres = $(if $(BRIDLE_TEST_DATABASE),,$(if $(wildcard /usr/lib/postgresql/*/bin/initdb),.ci/postgres))
bench:
	$(with_postgres) go run -C bench . $(PARTS)

microbench:
	go test -p 1 -run '^$$' -bench . ./...

# Runs each fuzz target in turn. Left to itself, Go would spend up to a minute shrinking each new input.
FUZZTIME ?= 30s
fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x $$package; \
		done; \
	done

# The long form of the fault tests; see docs/faults.md.
soak:
	go test -count 1 -timeout 3h -v ./faults -soak

# The soak's kills of servers alone, on both databases side by side.
KILLS ?= 2000
kills:
	go test -count 1 -timeout 3h -parallel 2 -v -run '^TestKillsOn' ./faults -kills $(KILLS)

ci:
	.ci/run
