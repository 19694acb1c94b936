package web

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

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

func newPollMetrics(notUnderstood func() int64) *pollMetrics {
	m := &pollMetrics{
		registry: prometheus.NewRegistry(),
		took: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "gpubot_poll_duration_seconds", Help: "How long polls took, failed ones included.",
			Buckets: []float64{0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 45, 90},
		}, []string{"kind"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "gpubot_poll_errors_total", Help: "Polls that failed."}, []string{"kind"}),
	}
	m.registry.MustRegister(prometheus.NewCounterFunc(
		prometheus.CounterOpts{Name: "gpubot_sentences_not_understood_total", Help: "Sentences in chat that the bot couldn't read."},
		func() float64 { return float64(notUnderstood()) }))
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

// metrics measures the lab into a new registry, so a host that has gone leaves no series behind.
func (s *Server) metrics(w http.ResponseWriter, r *http.Request, v visitor) {
	lab := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return promauto.With(lab).NewGaugeVec(prometheus.GaugeOpts{Name: "gpubot_" + name, Help: help}, labels)
	}
	gpus := gauge("gpus", "GPUs and MIG slices in each state.", "host", "state")
	broken := gauge("gpus_broken", "Cards that have failed, as against being drained or switched off.", "host")
	up := gauge("host_up", "Whether the host's last poll is good and fresh. Absent until its first poll.", "host")
	answered := gauge("host_last_answer_timestamp_seconds", "When the host last answered. Absent if it never has.", "host")
	sick := gauge("host_sick", "Whether the host is out of RAM, overloaded, or has a full or hung disk. Absent while that can't be seen.", "host")
	temperature := gauge("gpu_temperature_celsius", "A card's temperature.", "host", "gpu")
	power := gauge("gpu_power_watts", "The power that a card draws.", "host", "gpu")
	throttled := gauge("gpu_throttled", "1 while a card is slowed, and otherwise absent.", "host", "gpu", "cause")
	for _, m := range s.queryFor(v).Listed() {
		h, tally := m.Host, view.TallyOf(m)
		name := strings.ToValidUTF8(h.Name, "\uFFFD") // any other label would panic
		for _, state := range view.States {
			gpus.WithLabelValues(name, string(state)).Set(float64(tally[state]))
		}
		failed := broken.WithLabelValues(name)
		for _, card := range h.Physical() {
			failed.Add(oneIf(card.Broken()))
			label, _, _ := strings.Cut(card.Label, ".") // The slices of a card all have its readings.
			if card.TemperatureC.Known {
				temperature.WithLabelValues(name, label).Set(float64(card.TemperatureC.Value))
			}
			if card.PowerW.Known {
				power.WithLabelValues(name, label).Set(card.PowerW.Value)
			}
			if card.Throttled != "" {
				throttled.WithLabelValues(name, label, string(card.Throttled)).Set(1)
			}
		}
		if h.Examined() {
			sick.WithLabelValues(name).Set(oneIf(h.Sick()))
		}
		if !h.Pending {
			up.WithLabelValues(name).Set(oneIf(h.Problem == nil))
		}
		if !h.At.IsZero() {
			answered.WithLabelValues(name).Set(float64(h.At.Unix()))
		}
	}

	var longestWait time.Duration
	s.Engine.View(func(tx *rules.Tx) {
		for _, request := range s.Engine.Line.Requests() {
			longestWait = max(longestWait, tx.Now.Sub(request.Made))
		}
	})
	health := s.Engine.Health()
	set := func(name, help string, value float64) { gauge(name, help).WithLabelValues().Set(value) }
	set("outbox_messages", "Messages still to be sent, those held for quiet hours included.", float64(health.Outbox))
	set("outbox_oldest_seconds", "How long the oldest message has been failing to go out.", health.Oldest.Seconds())
	set("line_requests", "Places in the waiting line.", float64(health.Requests))
	set("line_oldest_seconds", "How long the oldest place in line has waited.", longestWait.Seconds())
	set("line_offers", "Offers that are open.", float64(health.Offers))
	set("line_claims", "Claims that stand.", float64(health.Claims))
	set("store_up", "Whether the last write to the state file worked.", oneIf(health.Fault == nil))

	lab.MustRegister(s.polls.registry) // as two gatherers, every series would be checked and sorted twice
	promhttp.HandlerFor(lab, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}).ServeHTTP(w, r)
}
