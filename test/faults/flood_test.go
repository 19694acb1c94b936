package faults

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gpubot/test/testbed/chat"
)

func TestOversizedAndSlowRequestsAreRefused(t *testing.T) {
	t.Parallel()
	for _, mode := range []chat.Mode{chat.SlackHTTP, chat.MattermostHTTP} {
		t.Run(string(mode), func(t *testing.T) {
			s := start(t, mode, 1)
			post := "POST /" + mode.Platform() + "/commands HTTP/1.1\r\nHost: bot\r\nContent-Type: application/x-www-form-urlencoded\r\n"
			// No request is ever finished, so only the bot can end it.
			requests := []struct {
				name, text, answer string
				copies             int
			}{
				{"a huge body", post + "Content-Length: 1000000000\r\n\r\n" + strings.Repeat("a", 2<<20), " 413 ", 1},
				{"a huge header", post + "X: " + strings.Repeat("a", 100<<10), " 431 ", 1},
				{"silence", "", "", size(20, 1000)},
				{"a slow header", post, "", size(20, 1000)},
				{"a slow body", post + "Content-Length: 100\r\n\r\na", " 400 ", size(20, 1000)},
				{"a slow body that nothing reads", "GET /healthz HTTP/1.1\r\nHost: bot\r\nContent-Length: 100\r\n\r\na", "", size(20, 1000)},
			}
			var open sync.WaitGroup
			defer open.Wait()
			for _, r := range requests {
				for range r.copies {
					conn, err := net.Dial("tcp", strings.TrimPrefix(s.Bot.URL, "http://"))
					must(t, err)
					must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
					open.Go(func() { _, _ = io.WriteString(conn, r.text) }) // the bot may hang up first
					open.Go(func() {
						defer conn.Close()
						answer, err := io.ReadAll(conn)
						// A reset can overtake the answer.
						if errors.Is(err, os.ErrDeadlineExceeded) || len(answer) > 0 && !strings.Contains(string(answer), r.answer) {
							t.Errorf("%s got %.40q, %v", r.name, answer, err)
						}
					})
				}
			}
			waiter(s, "alice", s.GPU(0))
		})
	}
}

func TestAFloodFromOnePersonIsRefusedAndOthersAreAnswered(t *testing.T) {
	s := start(t, chat.SlackSocket, 2)
	flooder, crowd := s.Person("flooder"), startCrowd(t, s, s.GPU(0))
	var sent, refused atomic.Int64
	var flood sync.WaitGroup
	for range 20 {
		flood.Go(func() {
			for refused.Load() < size[int64](200, 10000) && sent.Load() < 50000 {
				m, err := s.Chat.Server.Command(flooder, fmt.Sprint("notify ", s.GPU(int(sent.Add(1)%16))))
				if err != nil {
					t.Error(err)
					return
				}
				if strings.Contains(m.Text, "more commands than I can take") {
					refused.Add(1)
				}
			}
		})
	}
	crowd.grown(t)
	flood.Wait()
	crowd.stop()
	if refused.Load() < 200 {
		t.Errorf("only %d of %d commands were refused", refused.Load(), sent.Load())
	}
	const placesEach = 5
	wantRequests(t, s, crowd.size()+placesEach)
}
