package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
)

//go:embed assets templates
var files embed.FS

// templates are parsed when first used, since most commands serve no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").
		Funcs(template.FuncMap{"gb": gb, "percent": percent, "sentence": sentence}).
		ParseFS(files, "templates/*.html"))
})

// build names this version of the page. It lets browsers keep the assets, and
// makes a wall screen reload after an upgrade.
var build = func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "*/*") // fails only for a bad pattern
	for _, name := range names {
		body, _ := files.ReadFile(name) // it was just listed
		sum.Write(body)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}()

var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

func asset(w http.ResponseWriter, r *http.Request) {
	body, err := files.ReadFile("assets/" + r.PathValue("file"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	if r.URL.Query().Get("v") == build {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	send(w, r, http.StatusOK, assetTypes[path.Ext(r.PathValue("file"))], body)
}

// pageSpec is what a visitor asked to see.
type pageSpec struct {
	// Host is set for a host's own page.
	Host     string
	Selector string
	FreeOnly bool
	Wall     bool
	// Page counts from 1.
	Page int
}

func specOf(host string, query url.Values) pageSpec {
	if host != "" {
		return pageSpec{Host: host}
	}
	page, _ := strconv.Atoi(query.Get("page")) // anything else is the first page
	return pageSpec{Selector: strings.TrimSpace(query.Get("q")), FreeOnly: query.Has("free"), Wall: query.Has("wall"), Page: max(page, 1)}
}

// linkTo is the address of another page of the same hosts.
func (spec pageSpec) linkTo(page int) string {
	query := url.Values{}
	if spec.FreeOnly {
		query.Set("free", "1")
	}
	if spec.Selector != "" {
		query.Set("q", spec.Selector)
	}
	if page > 1 {
		query.Set("page", strconv.Itoa(page))
	}
	return "?" + query.Encode()
}

// document is what every page is made from.
type document struct {
	Title string
	// Root leads to the lab's page. Links are relative, so a proxy may serve the bot under any path.
	Root, Build string
	// SignedIn is the name of the person who is signed in.
	SignedIn string
	Spec     pageSpec
	Frame    *frame
	// Code and Invited are those of a sign-in link that works; Spent is set for one that doesn't.
	Code, Invited string
	Spent         bool
}

func (s *Server) sendPage(w http.ResponseWriter, r *http.Request, code int, name string, d document) {
	d.Root, d.Build = "./", build
	if r.PathValue("host") != "" {
		d.Root = "../"
	}
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name, d); err != nil {
		s.broken(w, err)
		return
	}
	send(w, r, code, "text/html; charset=utf-8", body.Bytes())
}

func (s *Server) broken(w http.ResponseWriter, err error) {
	s.Log.Error("a page can't be drawn", "error", err)
	http.Error(w, "gpubot has a bug, and can't draw this page. Its log says why.", http.StatusInternalServerError)
}

func (s *Server) page(w http.ResponseWriter, r *http.Request, v visitor) {
	spec := specOf(r.PathValue("host"), r.URL.Query())
	f := s.draw(r.Context(), spec, s.chargedLogins(v, spec), &sharedParts{})
	if f.err != nil {
		s.broken(w, f.err)
		return
	}
	code, name := http.StatusOK, "lab-page"
	if spec.Host != "" {
		name = "host-page"
	}
	if f.missing {
		code = http.StatusNotFound
	}
	d := document{Title: f.Title, Spec: spec, Frame: f}
	if v.credential == session {
		d.SignedIn = v.name
	}
	s.sendPage(w, r, code, name, d)
}
