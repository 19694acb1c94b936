package binary

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gpubot/test/testbed"
)

// Bot is `gpubot serve`, with a config and a state file that outlive its restarts.
type Bot struct {
	// Process is the latest one started.
	*Process
	// Binary is the one that Start runs.
	Binary string
	// URL is where it listens.
	URL string
	// Config and State are its files.
	Config, State string

	t testing.TB
}

// NewBot chooses an address and files. Call Configure, then Start.
func NewBot(t testing.TB) *Bot {
	dir := t.TempDir()
	return &Bot{t: t, Binary: Path(t), URL: "http://" + FreeAddress(t), Config: filepath.Join(dir, "gpubot.yaml"), State: filepath.Join(dir, "gpubot.db")}
}

// Configure writes the config: the lines given, and `listen` and `state`.
func (b *Bot) Configure(lines ...string) {
	b.t.Helper()
	lines = append(lines, "listen: "+strings.TrimPrefix(b.URL, "http://"), "state: "+b.State, "")
	if err := os.WriteFile(b.Config, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		b.t.Fatal(err)
	}
}

// Launch starts the bot, and doesn't wait for it.
func (b *Bot) Launch() {
	b.t.Helper()
	b.Process = Start(b.t, Command(b.t, b.Binary, "serve", "--verbose", "--config", b.Config))
}

// Start starts the bot, and waits until it has tried every host.
func (b *Bot) Start() {
	b.t.Helper()
	b.Launch()
	testbed.Eventually(b.t, "the bot to be ready", func() bool {
		select {
		case <-b.Done():
			b.t.Fatal("the bot has ended")
		default:
		}
		status, _ := b.Get("/readyz", "")
		return status == http.StatusOK
	})
}

// Crash is kill -9.
func (b *Bot) Crash() { b.Stop(syscall.SIGKILL) }

// Get fetches a path, with a bearer token unless that is empty. The status is 0 if nothing answers.
func (b *Bot) Get(path, token string) (status int, body string) {
	request, err := http.NewRequest(http.MethodGet, b.URL+path, nil)
	if err != nil {
		return 0, err.Error()
	}
	if request.Close = true; token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(data)
}
