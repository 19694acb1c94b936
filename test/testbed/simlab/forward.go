package simlab

import (
	"io"
	"net"
	"strconv"

	"golang.org/x/crypto/ssh"
)

// network has the addresses of a lab's hosts, the only places that they forward to.
type network map[string]bool

// forward serves a jump to another of the lab's hosts, until either side
// ends. A failed write only means that the client has left.
func (own network) forward(request ssh.NewChannel) {
	var to struct {
		Host string
		Port uint32
		From []byte `ssh:"rest"`
	}
	err := ssh.Unmarshal(request.ExtraData(), &to)
	address := net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port)))
	if err != nil || !own[address] {
		_ = request.Reject(ssh.Prohibited, "a simulated host only reaches its own lab")
		return
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	defer conn.Close()
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(conn, channel)
		conn.Close()
	}()
	_, _ = io.Copy(channel, conn)
}
