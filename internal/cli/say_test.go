package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gpubot/internal/api"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/stage"
	"gpubot/test/testbed/webstage"
)

func TestSayGivesChatCommandsFromAShell(t *testing.T) {
	t.Parallel()
	s := webstage.Start(t, stage.Rarity().Work("alice", "python train.py", 0), stage.Thunderlane().Work("alice", "python train.py", 0, 1, 2))
	token := s.Token("bob")
	ask := func(args ...string) binary.Result {
		return binary.Finish(t, with(gpubot(t, args...), "GPUBOT_TOKEN="+token, "GPUBOT_SERVER="+s.URL))
	}
	expect(t, ask("say", "notify", "rarity"), 0, "1st in line", "[Cancel]  gpubot say cancel '#")
	expect(t, ask("say", "notify thunderlane", "--json"), 0, `"outcome":"done"`)
	expect(t, ask("say", "cancel"), 1, "Which should I cancel?")
	expect(t, ask("say", "everything"), 0, "rarity", "thunderlane")
	expect(t, ask("say", "admin", "pause"), 1, "Only admins")
	expect(t, ask("status"), 0, "python train.py")
	expect(t, ask("say", "mine", "--server", ""), 2, "/gpus token")
	s.Leave()
	expect(t, ask("say", "mine"), 3, "can't reach the bot", "GPUBOT_SERVER")
}

func TestSayLetsNoServerSteerTheTerminal(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(api.Header, "1")
		fmt.Fprint(w, `{"outcome":"failed","text":"one\u001b[2J\ntwo\r","buttons":["\u009b","extra"],"commands":["reply -x $(id)\u001b"]}`)
	}))
	defer server.Close()
	result := expect(t, binary.Run(t, "say", "mine", "--server", server.URL), 3, "\ntwo", "gpubot say -- reply -x '$(id)")
	lacks(t, result.Out, "\x1b", "\r", "\u009b")
}

func TestGPUBOTServerLeavesAloneWhatWorksWithoutABot(t *testing.T) {
	t.Parallel()
	s := webstage.Start(t, stage.Rarity())
	s.Leave()
	b := newBox(t, 1)
	config := writeFile(t, b.dir, "lab.yaml", "hosts: [localhost]")
	for _, c := range []struct {
		args, env string
		code      int
	}{
		{"free", "GPUBOT_TOKEN=t", 3},
		{"free", "", 3},
		{"free -H localhost", "GPUBOT_TOKEN=t", 0},
		{"free --config " + config, "GPUBOT_TOKEN=t", 0},
		{"free", "GPUBOT_CONFIG=" + config, 0},
		{"run -- true", "GPUBOT_TOKEN=t", 3},
		{"run -- true", "", 0},
		{"run --server= -- true", "GPUBOT_TOKEN=t", 0},
		{"version", "GPUBOT_TOKEN=t", 0},
	} {
		env := append(strings.Fields(c.env), "GPUBOT_SERVER="+s.URL)
		if got := binary.Finish(t, with(b.on(gpubot(t, strings.Fields(c.args)...)), env...)); got.Code != c.code {
			t.Errorf("%s gpubot %s: want exit %d, got %+v", c.env, c.args, c.code, got)
		}
	}
}
