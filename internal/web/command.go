package web

import (
	"net/http"

	"gpubot/bot/platform"
	"gpubot/internal/api"
	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// command carries out a chat command as a token's owner. It is read as a slash
// command is, so a script's stray words are never passed on to a colleague.
func (s *Server) command(w http.ResponseWriter, r *http.Request, _ visitor) {
	command, ok := readJSON[api.Command](w, r)
	if !ok {
		return
	}
	request := platform.Request{Shell: true, Text: platform.DirectCommand(command.Text)}
	s.Engine.View(func(tx *rules.Tx) { request.From, ok = s.Engine.Auth.Speaker(tx, bearerToken(r)) })
	if !ok {
		fail(w, r, http.StatusForbidden, "that token can't give commands: it is from an older gpubot, or its chat account has closed. "+
			"Get a new one with `/gpus token` in chat")
		return
	}
	result := s.Bot.Run(r.Context(), request)
	reply := api.Reply{Outcome: string(result.Outcome), Text: result.Plain(), Buttons: []string{}, Commands: []string{}}
	for _, b := range result.Buttons {
		reply.Buttons = append(reply.Buttons, message.Clean(b.Label))
		reply.Commands = append(reply.Commands, message.Clean(b.Command))
	}
	sendJSON(w, r, http.StatusOK, reply)
}
