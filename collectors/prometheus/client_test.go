package prometheus_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gpubot/collectors/prometheus"
	"gpubot/internal/fleet"
	bed "gpubot/test/testbed/prometheus"
)

// serve stands in for what sites put in front of Prometheus.
func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

const oneCard = `{"status":"success","data":{"resultType":"vector","result":[{"value":[1700000000.5,"0"],
"metric":{"__name__":"DCGM_FI_DEV_FB_USED","job":"gpu","instance":"a:9400","gpu":"0","UUID":"GPU-1","modelName":"T4","GPU_I_ID":"1","pod":"x"}}]}}`

func TestFourQueriesCarryTheTokenAndShareOneInstant(t *testing.T) {
	asked := make(chan string, 10)
	s := follow(t, prometheus.Options{Token: "hush", URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header.Get("Authorization") + " " + r.URL.Path + " " + r.FormValue("time")
		fmt.Fprint(w, oneCard)
	}) + "/prom"})
	s.poll(t)
	equal(t, len(asked), 4)
	equal(t, <-asked, "Bearer hush /prom/api/v1/query ")
	for range len(asked) {
		equal(t, <-asked, "Bearer hush /prom/api/v1/query 1700000000.5")
	}
}

func TestAnAnswerThatIsNotWholeFailsThePoll(t *testing.T) {
	say := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"answer can't be read":         say("<html>Sign in</html>"),
		"can't be read. Check":         say(oneCard[:len(oneCard)-3]),
		"may be partial (no store up)": say(strings.Replace(oneCard, "{", `{"warnings":["no store\nup"],`, 1)),
		"redirects":                    func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"can't be reached":             func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		if got := follow(t, prometheus.Options{URL: serve(t, handler)}).poll(t); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRetryAfterDelaysTheNextPoll(t *testing.T) {
	_, err := follow(t, prometheus.Options{URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "90")
		w.WriteHeader(http.StatusTooManyRequests)
	})}).Collect(t.Context())
	var backoff interface{ Backoff() time.Duration }
	if !errors.As(err, &backoff) || backoff.Backoff() != 90*time.Second || fleet.ProblemOf(err).Cause != "Prometheus answered with HTTP 429" {
		t.Errorf("got %v", err)
	}
}

// FuzzAnyAnswerIsJudgedSafely gives its text as the answer to the first query.
func FuzzAnyAnswerIsJudgedSafely(f *testing.F) {
	f.Add(oneCard)
	f.Add(strings.NewReplacer(dcgmUsed, "nvidia_smi_compute_app_info", `"0"]`, `"NaN"]`).Replace(oneCard))
	var body atomic.Pointer[string]
	address := serve(f, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.FormValue("query"), "{") {
			fmt.Fprint(w, *body.Load())
		} else {
			fmt.Fprint(w, `{"status":"success","data":{"resultType":"vector","result":[]}}`)
		}
	})
	f.Fuzz(func(t *testing.T, text string) {
		body.Store(&text)
		s := follow(t, prometheus.Options{URL: address})
		s.poll(t)
		for name, h := range s.hosts {
			for _, g := range h.GPUs {
				if strings.ContainsAny(name+g.Key, " \n;'$`") || g.State == fleet.Free && (!g.UsedMiB.Known || g.TotalMiB.Value <= 0) {
					t.Errorf("got %q: %+v", name, g)
				}
			}
		}
	})
}

const dcgmUsed = "DCGM_FI_DEV_FB_USED"

// BenchmarkAThousandHosts compares a poll of 8,000 GPUs with only downloading their series.
func BenchmarkAThousandHosts(b *testing.B) {
	hosts := make([]bed.Host, 1000)
	for i := range hosts {
		hosts[i] = bed.Host{Name: fmt.Sprintf("node%04d", i), GPUs: make([]bed.GPU, 8)}
	}
	server := bed.Start(b, bed.Options{Hosts: hosts, Scrape: 15 * time.Second})
	s := follow(b, prometheus.Options{URL: server.URL})
	var polling, downloading time.Duration
	var size int64
	for b.Loop() {
		start := time.Now()
		if reports, err := s.Collect(b.Context()); len(reports) != len(hosts) {
			b.Fatalf("got %d reports, %v", len(reports), err)
		}
		polling, start = polling+time.Since(start), time.Now()
		response, err := http.Get(server.URL + "/api/v1/query?query=" + url.QueryEscape(`{__name__=~"DCGM_.*"}`))
		if err != nil {
			b.Fatal(err)
		}
		size, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		downloading += time.Since(start)
	}
	b.ReportMetric(polling.Seconds()/float64(b.N), "s/poll")
	b.ReportMetric(float64(polling)/float64(downloading), "x-download")
	b.ReportMetric(float64(size)/1e6, "MB")
}
