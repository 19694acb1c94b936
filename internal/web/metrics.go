package web

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gpubot/internal/engine"
	"gpubot/internal/fleet"
	"gpubot/internal/rules"
	"gpubot/internal/view"
)

// pollMetrics count by kind of source, so that a campus adds no series.
type pollMetrics struct {
	registry *prometheus.Registry
	took     *prometheus.HistogramVec
	errors   *prometheus.CounterVec
}

func newPollMetrics() *pollMetrics {
	m := &pollMetrics{
		registry: prometheus.NewRegistry(),
		took: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "gpubot_poll_duration_seconds", Help: "How long polls took, failed ones included.",
			Buckets: []float64{0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 45, 90},
		}, []string{"kind"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "gpubot_poll_errors_total", Help: "Polls that failed."}, []string{"kind"}),
	}
	m.registry.MustRegister(m.took, m.errors, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// ObservePoll counts a poll in the metrics.
func (s *Server) ObservePoll(poll *fleet.Poll) {
	kind := string(poll.Source.Kind)
	s.polls.took.WithLabelValues(kind).Observe(poll.Took.Seconds())
	s.polls.errors.WithLabelValues(kind).Add(oneIf(poll.Problem != nil))
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("gpubot_"+name, help, labels, nil)
}

var (
	gpusMetric     = describe("gpus", "GPUs and MIG slices in each state.", "host", "state")
	brokenMetric   = describe("gpus_broken", "Cards that have failed, as against being drained or switched off.", "host")
	upMetric       = describe("host_up", "Whether the host's last poll is good and fresh. Absent until its first poll.", "host")
	answeredMetric = describe("host_last_answer_timestamp_seconds", "When the host last answered. Absent if it never has.", "host")
	outboxMetric   = describe("outbox_messages", "Messages still to be sent, those held for quiet hours included.")
	oldestMetric   = describe("outbox_oldest_seconds", "How long the oldest message has been failing to go out.")
	requestsMetric = describe("line_requests", "Places in the waiting line.")
	longestMetric  = describe("line_oldest_seconds", "How long the oldest place in line has waited.")
	offersMetric   = describe("line_offers", "Offers that are open.")
	claimsMetric   = describe("line_claims", "Claims that stand.")
	storeMetric    = describe("store_up", "Whether the last write to the state file worked.")
)

// labMetrics are the lab at one scrape.
type labMetrics struct {
	hosts       []*fleet.Host
	health      engine.Health
	longestWait time.Duration
}

// Describe implements prometheus.Collector. It needn't describe anything, since each scrape has a registry of its own.
func (labMetrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m labMetrics) Collect(out chan<- prometheus.Metric) {
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		metric, err := prometheus.NewConstMetric(d, prometheus.GaugeValue, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(d, err)
		}
		out <- metric
	}
	for _, h := range m.hosts {
		counts, broken := map[fleet.State]float64{}, 0.0
		for i := range h.GPUs {
			counts[h.GPUs[i].State]++
		}
		for _, state := range view.States {
			gauge(gpusMetric, counts[state], h.Name, string(state))
		}
		for _, card := range h.Physical() {
			broken += oneIf(card.Broken())
		}
		gauge(brokenMetric, broken, h.Name)
		if !h.Pending {
			gauge(upMetric, oneIf(h.Problem == nil), h.Name)
		}
		if !h.At.IsZero() {
			gauge(answeredMetric, float64(h.At.Unix()), h.Name)
		}
	}
	gauge(outboxMetric, float64(m.health.Outbox))
	gauge(oldestMetric, m.health.Oldest.Seconds())
	gauge(requestsMetric, float64(m.health.Requests))
	gauge(longestMetric, m.longestWait.Seconds())
	gauge(offersMetric, float64(m.health.Offers))
	gauge(claimsMetric, float64(m.health.Claims))
	gauge(storeMetric, oneIf(m.health.Fault == nil))
}

func (s *Server) metrics(w http.ResponseWriter, r *http.Request, v visitor) {
	m := labMetrics{hosts: s.hostsFor(v), health: s.Engine.Health()}
	s.Engine.View(func(tx *rules.Tx) {
		for _, request := range s.Engine.Line.Requests() {
			m.longestWait = max(m.longestWait, tx.Now.Sub(request.Made))
		}
	})
	lab := prometheus.NewRegistry()
	lab.MustRegister(m)
	promhttp.HandlerFor(prometheus.Gatherers{lab, s.polls.registry}, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}).ServeHTTP(w, r)
}
