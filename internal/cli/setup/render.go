package setup

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"gpubot/internal/text"

	"gpubot/internal/config"
	"gpubot/internal/message"
)

//go:embed config.tmpl
var layoutText string

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"items": items, "yaml": scalar, "cluster": clusterName, "comment": message.Clean,
	}).Parse(layoutText))
})

// text is the config for the answers.
func (a *Answers) text() string {
	var b strings.Builder
	if err := layout().Execute(&b, a); err != nil {
		panic(err) // the layout names a field that doesn't exist
	}
	return b.String()
}

var (
	bare     = text.NewPattern(`^[A-Za-z/][\w./@-]*$`)
	keywords = text.NewPattern(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
	label    = text.NewPattern(`^(?:.*@)?([A-Za-z][\w-]*)`)
	place    = text.NewPattern(`(?m)^.*?` + scratchPrefix + `\d+(:\d+)?: `)
)

// scalar writes s so that YAML reads it back unchanged.
func scalar(s string) string {
	if bare.MatchString(s) && !keywords.MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}

// clusterName names a cluster after its login host.
func clusterName(login, fallback string) string {
	if m := label.FindStringSubmatch(login); m != nil && login != "localhost" {
		return m[1]
	}
	return fallback
}

// trial loads the answers so far as the bot would, so the config's own checks judge them.
func (w *wizard) trial() (config.Config, error) {
	path, err := writeScratch(w.Path, w.text())
	if err != nil {
		return config.Config{}, fmt.Errorf("can't write %s: %w. Choose another place with --config", w.Path, err)
	}
	defer os.Remove(path)
	cfg, err := config.Load(path)
	if err != nil {
		return cfg, errors.New(place.ReplaceAllString(err.Error(), ""))
	}
	return cfg, nil
}
