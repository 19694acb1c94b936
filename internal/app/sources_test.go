package app

import (
	"log/slog"
	"os"
	"testing"

	"gpubot/collectors"
	"gpubot/collectors/probe"
	"gpubot/internal/config"
	"gpubot/internal/engine"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/paste"
)

func TestOnlyPeopleAtTheTerminalNeedNoLoginForThisMachine(t *testing.T) {
	name, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		platforms     []string
		address, want string
	}{
		{nil, "localhost", ""},
		{[]string{message.Terminal}, "localhost", ""},
		{[]string{message.Slack}, "localhost", paste.Login(name)},
		{[]string{message.Slack}, "gpubot@rarity", "ssh rarity"},
	} {
		if got := (&plan{platforms: c.platforms}).login(c.address); got != c.want {
			t.Errorf("%s on %v: got %q, want %q", c.address, c.platforms, got, c.want)
		}
	}
}

func TestProbesReadEveryProcessOnlyUntilTheSchedulerAnswers(t *testing.T) {
	cfg := config.Default()
	cfg.Hosts, cfg.Slurm = []config.Host{{Name: "here", Address: "localhost"}}, []config.Slurm{{Name: "hawk"}}
	o := engine.Options{Store: noStore{}, Log: slog.New(slog.DiscardHandler)}
	p, err := newPoller(t.Context(), &cfg, Overrides{}, collectors.RealClock, o, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	c := p.active[fleet.Source{Kind: fleet.SSH, Name: "here"}].Collector.(*probe.Collector)
	if c.Thorough == nil || !c.Thorough() {
		t.Fatal("the probe may be brief while the scheduler is silent")
	}
	p.Engine.Apply(&fleet.Poll{Source: fleet.Source{Kind: fleet.Slurm, Name: "hawk"}, At: p.Engine.Now(), Every: cfg.Poll})
	if c.Thorough() {
		t.Error("the probe stays thorough after the scheduler has answered")
	}
}
