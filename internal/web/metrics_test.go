package web_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"gpubot/test/testbed"
	"gpubot/test/testbed/stage"
)

const rules = "../../configs/alerts.yaml"

// troubled scrapes a lab whose chat server has been down for ten minutes.
func troubled(t *testing.T) answer {
	s := start(t, false, stage.Everything(time.Now())...)
	s.Say("bob", "claim rarity")
	s.Say("carol", "notify rarity")
	s.Say("dave", "notify sliced")
	s.ChatDown.Store(true)
	s.Say("alice", "token")
	s.Poll()
	s.Pass(9 * time.Minute)
	return get(t, s.URL+"/metrics", bearer(readOnly))
}

func TestMetricsTellTheLabsState(t *testing.T) {
	a := troubled(t)
	for line := range strings.SplitSeq(`gpus{host="thunderlane",state="free"} 2
		gpus{host="thunderlane",state="busy"} 1
		gpus{host="rarity",state="held"} 1
		gpus{host="rarity",state="free"} 0
		gpus{host="hawk02",state="down"} 1
		gpus_broken{host="hawk02"} 0
		gpus_broken{host="odd"} 1
		gpu_temperature_celsius{gpu="1",host="odd"} 88
		gpu_power_watts{gpu="1",host="odd"} 301.5
		gpu_throttled{cause="thermal",gpu="1",host="odd"} 1
		host_sick{host="rarity"} 0
		host_up{host="off"} 0
		host_up{host="fancypants"} 1
		host_last_answer_timestamp_seconds{host="rarity"} 1.79483094e+09
		poll_errors_total{kind="ssh"} 38
		poll_errors_total{kind="slurm"} 0
		poll_duration_seconds_bucket{kind="slurm",le="0.1"} 0
		poll_duration_seconds_bucket{kind="slurm",le="0.25"} 38
		outbox_messages 1
		outbox_oldest_seconds 540
		line_requests 2
		line_offers 1
		line_claims 1
		line_oldest_seconds 540
		store_up 1`, "\n") {
		a.is(200, "\ngpubot_"+strings.TrimSpace(line)+"\n")
	}
	a.lacks(`timestamp_seconds{host="off"}`, `sick{host="off"}`, `celsius{gpu="0"`, "alice", "carol")
}

func TestRulesAndDocsNameTheRealMetrics(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	a, doc := troubled(t), read("../../docs/monitoring.md")
	for _, name := range regexp.MustCompile(`gpubot_\w+`).FindAllString(read(rules)+doc, -1) {
		a.is(200, "\n"+name)
	}
	for _, m := range regexp.MustCompile(`(?:# TYPE (?:gpubot_)|alert: )(\w+)`).FindAllStringSubmatch(a.body+read(rules), -1) {
		if !strings.Contains(doc, m[1]+"`") {
			t.Errorf("docs/monitoring.md lacks %s", m[1])
		}
	}
}

func TestPromtoolAcceptsTheMetricsAndTheRules(t *testing.T) {
	promtool, metrics := testbed.Program(t, "promtool"), troubled(t).is(200, "gpubot_gpus").body
	for _, args := range [][]string{{"check", "metrics"}, {"check", "rules", "--lint-fatal", rules}, {"test", "rules", "testdata/alerts_test.yaml"}} {
		cmd := exec.Command(promtool, args...)
		cmd.Stdin = strings.NewReader(metrics)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}
