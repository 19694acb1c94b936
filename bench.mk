# Speed and faults at full size; docs/performance.md explains each. They need
# Linux, and root for the real sshd and the small disk.

.PHONY: bench faults soak

# `make bench BENCH=Sweep` runs one. With GPUBOT_PROFILE=DIR the bot leaves profiles there.
BENCH ?= StartUp|Sweep|Runs|ProbeCalls|Campus|Growth|Viewers|LongSentence

bench:
	go test -p 1 ./test/bench ./internal/history -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 30m -v
	go test ./bot/intent -run '^$$' -bench '$(BENCH)'

soak:
	go test ./test/bench -run '^$$' -bench Soak -benchtime 1x -timeout 40m -v

# The long tests mostly wait, so they run side by side. Those with 1,000 hosts take turns.
faults:
	GPUBOT_FULL=1 go test ./test/faults -run 'Kills|Outage' -parallel 8 -count 1 -timeout 60m -v
	GPUBOT_FULL=1 go test ./test/faults -skip 'Kills|Outage' -parallel 1 -count 1 -timeout 60m -v
