package web

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"gpubot/internal/rules"
	"gpubot/internal/rules/auth"
)

func (s *Server) refusePage(w http.ResponseWriter, r *http.Request, _ visitor) {
	s.sendPage(w, r, http.StatusUnauthorized, "signin-page", document{Title: "Sign in"})
}

// fromOwnPage refuses a form that another site made a browser send. Behind a
// proxy that rewrites Host, only public_url tells which site is the bot's own.
func (s *Server) fromOwnPage(next http.HandlerFunc) http.HandlerFunc {
	protection := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) {
		var own bool
		s.Engine.View(func(tx *rules.Tx) {
			base, err := url.Parse(auth.BaseURL(tx.Config))
			own = err == nil && strings.EqualFold(r.Header.Get("Origin"), base.Scheme+"://"+base.Host)
		})
		if !own && protection.Check(r) != nil {
			http.Error(w, "That form came from another site, so gpubot has done nothing. "+
				"If it was gpubot's own page, ask an admin to set public_url to the page's address.", http.StatusForbidden)
			return
		}
		next(w, r)
	}
}

// invitation shows a button rather than signing in, since a chat server fetches
// every link for its preview.
func (s *Server) invitation(w http.ResponseWriter, r *http.Request) {
	d := document{Title: "Sign in", Code: r.URL.Query().Get("code")}
	s.Engine.View(func(tx *rules.Tx) {
		if p := s.Engine.Auth.Invited(tx, d.Code); p != nil {
			d.Invited = p.Name
		} else {
			d.Code, d.Spent = "", d.Code != ""
		}
	})
	switch {
	case d.Code != "":
		s.sendPage(w, r, http.StatusOK, "signin-page", d)
	case d.Spent && !s.identify(r).admitted:
		s.sendPage(w, r, http.StatusForbidden, "signin-page", d)
	default:
		goHome(w)
	}
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	code := r.PostFormValue("code")
	var secret string
	var https bool
	err := s.Engine.Update(func(tx *rules.Tx) {
		secret = s.Engine.Auth.Redeem(tx, code)
		https = strings.HasPrefix(auth.BaseURL(tx.Config), "https:")
	})
	switch {
	case err != nil:
		cantStore(w, err)
	case secret == "":
		s.sendPage(w, r, http.StatusForbidden, "signin-page", document{Title: "Sign in", Spent: true})
	default:
		// With no Path, the cookie covers whatever path a proxy serves the bot under.
		http.SetCookie(w, &http.Cookie{
			Name: sessionCookie, Value: secret, MaxAge: int(auth.SessionLife / time.Second),
			HttpOnly: true, Secure: https, SameSite: http.SameSiteLaxMode,
		})
		goHome(w)
	}
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		err := s.Engine.Update(func(tx *rules.Tx) { s.Engine.Auth.SignOut(tx, cookie.Value) })
		if err != nil {
			cantStore(w, err)
			return
		}
	}
	http.SetCookie(w, &http.Cookie{Name: sessionCookie, MaxAge: -1})
	goHome(w)
}

func cantStore(w http.ResponseWriter, err error) {
	http.Error(w, notStored(err)+". Try again shortly.", http.StatusServiceUnavailable)
}

// goHome redirects to the lab's page. http.Redirect would make the address absolute.
func goHome(w http.ResponseWriter) {
	w.Header().Set("Location", "./")
	w.WriteHeader(http.StatusSeeOther)
}
