// Package prometheus starts a real Prometheus on loopback, scraping scripted
// GPU exporters.
package prometheus

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"gpubot/test/testbed"
)

// Options describe a site.
type Options struct {
	Hosts []Host
	// Scrape is the scrape interval; 250 ms by default.
	Scrape time.Duration
	// Username and Password turn on basic auth.
	Username, Password string
}

// Server is a running Prometheus. It is safe for concurrent use.
type Server struct {
	URL string

	mu    sync.Mutex
	hosts map[string]*Host
	// scrapes counts each host's scrapes since it last changed.
	scrapes map[string]int
}

var listening = regexp.MustCompile(`msg="Listening on".* address=(127\.0\.0\.1:[1-9]\d*)`)

// Start returns once every host has been scraped, which takes Prometheus at least
// five seconds. It skips the test if Prometheus isn't installed.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	program, dir := testbed.Program(t, "prometheus"), t.TempDir()
	s := &Server{hosts: map[string]*Host{}, scrapes: map[string]int{}}
	for _, h := range o.Hosts {
		s.hosts[h.Name] = &h
	}
	exporters := httptest.NewServer(http.HandlerFunc(s.export))
	t.Cleanup(exporters.Close)

	cmd := exec.Command(program, "--web.listen-address=127.0.0.1:0", "--storage.tsdb.path=data",
		"--config.file="+write(t, dir, "prometheus.yml", scrapeConfig(o, exporters.Listener.Addr().String())))
	if o.Username != "" {
		hash, err := bcrypt.GenerateFromPassword([]byte(o.Password), bcrypt.MinCost)
		if err != nil {
			t.Fatal(err)
		}
		cmd.Args = append(cmd.Args, "--web.config.file="+write(t, dir, "web.yml", fmt.Sprintf("basic_auth_users: {%q: %q}", o.Username, hash)))
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + dir}, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	logged := func() []byte {
		text, _ := os.ReadFile(log.Name())
		return text
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("Prometheus's log:\n%s", logged())
		}
	})
	testbed.Eventually(t, "Prometheus to listen", func() bool { return listening.Match(logged()) })
	s.URL = "http://" + string(listening.FindSubmatch(logged())[1])
	for _, h := range o.Hosts {
		s.await(t, h.Name)
	}
	return s
}

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// scrapeConfig has one server stand for every exporter, each under a path of its own.
func scrapeConfig(o Options, address string) string {
	type group struct {
		Targets []string          `json:"targets"`
		Labels  map[string]string `json:"labels"`
	}
	var groups []group
	for _, h := range o.Hosts {
		labels := map[string]string{"__metrics_path__": "/" + h.Name, "instance": h.Name + ":9400"}
		maps.Copy(labels, h.Labels)
		groups = append(groups, group{[]string{address}, labels})
	}
	static, _ := json.Marshal(groups)
	return fmt.Sprintf("scrape_configs: [{job_name: gpu, scrape_interval: %dms, static_configs: %s}]\n",
		cmp.Or(o.Scrape, 250*time.Millisecond).Milliseconds(), static)
}

func (s *Server) export(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := r.URL.Path[1:]
	s.scrapes[name]++
	if h := s.hosts[name]; h == nil || h.Down {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = w.Write([]byte(h.metrics()))
	}
}

// Update changes what a host exports, and returns once Prometheus has scraped it.
func (s *Server) Update(t testing.TB, name string, change func(*Host)) {
	t.Helper()
	s.mu.Lock()
	change(s.hosts[name])
	s.scrapes[name] = 0
	s.mu.Unlock()
	s.await(t, name)
}

// await waits for a second scrape to begin, since by then the first has ended. On a
// loaded machine that one may have timed out, so callers should still wait for
// what they expect to see.
func (s *Server) await(t testing.TB, name string) {
	t.Helper()
	testbed.Eventually(t, "a scrape of "+name, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.scrapes[name] >= 2
	})
}
