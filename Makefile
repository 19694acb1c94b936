# Mattermost's package needs this Go. An older one downloads it.
export GOTOOLCHAIN = go1.27.3

.PHONY: build demo test lint replay check-gpu

build:
	CGO_ENABLED=0 go build -trimpath -o bin/gpubot ./cmd/gpubot

demo: build
	bin/gpubot demo

test:
	go test -timeout 30m ./...

# Plays a lab's recorded load through the rules; docs/simulation.md gives the format.
replay:
	@test -n "$(TRACE)" || { echo "Name the trace's folder: make replay TRACE=DIR" >&2; exit 2; }
	go test ./test/replay -run '^TestTheNamedTrace$$' -count 1 -timeout 2h -v -replay "$(abspath $(TRACE))"

# Tries gpubot on this machine's own NVIDIA card.
check-gpu: build
	go run ./test/checkgpu bin/gpubot

-include bench.mk dist.mk

lint:
	golangci-lint run ./...
