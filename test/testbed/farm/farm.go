// Package farm is the built bot, some hosts behind the real OpenSSH server, and a machine with
// no GPU from which people run commands on them.
package farm

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/gpuhost"
	"gpubot/test/testbed/sshd"
)

// Farm is running.
type Farm struct {
	// Hosts are by name: node1, node2 and so on.
	Hosts map[string]*gpuhost.Host
	Bot   *binary.Bot
	Chat  *chat.Chat
	SSH   sshd.Client
	// Dir is where commands start. Every host has it.
	Dir string

	t testing.TB
}

// Start starts a host with so many cards for each of the options, and a bot with some more config.
func Start(t testing.TB, config string, cards int, hosts ...gpuhost.Options) *Farm {
	t.Helper()
	testbed.Program(t, "ssh")
	f := &Farm{Hosts: map[string]*gpuhost.Host{}, Dir: sshd.Dir(t), t: t}
	servers := map[string]*sshd.Server{}
	for i, options := range hosts {
		name := fmt.Sprint("node", i+1)
		// Locks are by the cards' UUIDs, which follow from this name, and all tests share them.
		f.Hosts[name] = gpuhost.StartWith(t, rand.Text(), options, sim.Cards(cards, gpuhost.T4)...)
		servers[name] = f.Hosts[name].Server
	}
	f.SSH, f.Bot, f.Chat = sshd.WriteClient(t, servers), binary.NewBot(t), chat.Start(t, chat.SlackSocket)
	f.Chat.Set(func(p *chat.Policy) { p.Unmetered = true })
	f.Bot.Configure(fmt.Sprintf("hosts: ['node[1-%d]']\nssh: {config: %q}", len(hosts), f.SSH.Config), `quiet_hours: "off"`, f.Chat.Config(f.Bot.URL), config)
	f.Bot.Start()
	f.Chat.WaitConnected()
	return f
}

// Person has a chat account and a token.
type Person struct {
	chat.User
	Token string
	farm  *Farm
}

// Person adds one.
func (f *Farm) Person(name string) Person {
	user := f.Chat.AddUser(chat.User{Name: name})
	f.Chat.Command(user, "token")
	dm := f.Chat.WaitDM(user, "Here is your token")
	token := regexp.MustCompile(`GPUBOT_TOKEN=(\S+)`).FindStringSubmatch(dm.Text + strings.Join(dm.Fixed, "\n"))[1]
	return Person{user, token, f}
}

// Run prepares `gpubot run` with some flags, which are split at spaces, and a command.
func (p Person) Run(flags string, argv ...string) *exec.Cmd {
	f := p.farm
	args := append([]string{"run", "--server", f.Bot.URL, "-F", f.SSH.Config}, strings.Fields(flags)...)
	cmd := binary.Command(f.t, f.Bot.Binary, append(append(args, "--"), argv...)...)
	cmd.Dir, cmd.Env = f.Dir, append(cmd.Env, "GPUBOT_TOKEN="+p.Token)
	return cmd
}
