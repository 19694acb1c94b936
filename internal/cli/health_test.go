package cli_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"gpubot/internal/engine"
	"gpubot/test/testbed/binary"
)

func TestHealthReportsOnTheBotWhateverIsWrongWithTheConfig(t *testing.T) {
	var fault atomic.Pointer[error]
	bot := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := fault.Load(); err != nil {
			http.Error(w, (*err).Error(), http.StatusServiceUnavailable)
		} else {
			http.Error(w, "ok", http.StatusOK)
		}
	}))
	defer bot.Close()
	health := func(line string) binary.Result {
		config := writeFile(t, t.TempDir(), "gpubot.yaml", line, "listen: "+bot.Listener.Addr().String()+" # the port")
		return binary.Run(t, "health", "--config", config)
	}
	for _, typo := range []string{"hsots: [a]", "poll: soon", "hosts: [a"} {
		r := expect(t, health(typo), 0, "The config has a mistake", "gpubot.yaml:")
		if r.Out != "ok\n" {
			t.Errorf("with %q it gave %s", typo, r)
		}
	}
	fault.Store(&engine.ErrTokenRefused)
	expect(t, health("hosts: [a]"), 1, "is running, but", "refusing the bot's token")
	fault.Store(&engine.ErrHung)
	expect(t, health("hosts: [a]"), 1, "can't store anything", "Check that disk")
}
