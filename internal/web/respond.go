package web

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"gpubot/internal/api"
	"gpubot/internal/engine"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// secured adds the headers that every answer has.
func secured(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// send writes a body, compressed if it is large and the client allows.
func send(w http.ResponseWriter, r *http.Request, code int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Add("Vary", "Accept-Encoding")
	var to io.Writer = w
	if len(body) > 8<<10 && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zip, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for a wrong level
		defer zip.Close()
		to = zip
	}
	w.WriteHeader(code)
	_, _ = to.Write(body) // the client has gone
}

func sendJSON[T api.Status | api.Reply | api.RunState | api.Failure](w http.ResponseWriter, r *http.Request, code int, answer T) {
	body, err := json.Marshal(answer)
	if err != nil {
		fail(w, r, http.StatusInternalServerError, "gpubot has a bug: "+err.Error())
		return
	}
	w.Header().Set(api.Header, "1")
	send(w, r, code, "application/json", append(body, '\n'))
}

func fail(w http.ResponseWriter, r *http.Request, code int, why string) {
	sendJSON(w, r, code, api.Failure{Message: why})
}

// notStored says what became of a change whose Update failed.
func notStored(err error) string {
	if errors.Is(err, engine.ErrInDoubt) {
		return "gpubot's disk stopped answering while that was being stored, so it was taken back. " +
			"If gpubot is restarted before the disk recovers, it may stand after all"
	}
	return "gpubot can't store anything just now, so nothing has changed"
}
