package setup

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"gpubot/internal/config"
)

// sayNextSteps says how to start the bot, how to go live, and what to tell the lab.
func (w *wizard) sayNextSteps(cfg *config.Config) {
	w.heading("Next")
	if cfg.Slack == nil && cfg.Mattermost == nil && w.Chat != "" && w.Chat != none {
		w.sayf("Put the tokens in %s, and run gpubot doctor.", w.Path)
	}
	w.sayf("Start the bot:")
	reload := "restart it, or send it SIGHUP"
	switch {
	case w.User:
		w.paste("systemctl --user daemon-reload", "systemctl --user enable --now gpubot")
		w.sayf("It stops when you log out, unless lingering is on. If this is refused, ask an admin to run it with your login:")
		w.paste("loginctl enable-linger")
		if os.Getenv("SSH_AUTH_SOCK") != "" {
			w.sayf("The service can't use your login's ssh-agent. To check that it needs none, run: env -u SSH_AUTH_SOCK gpubot doctor")
		}
		reload = "run systemctl --user reload gpubot"
	case w.Path == filepath.Join(config.SystemDir, configName):
		w.paste("sudo systemctl enable --now gpubot")
		reload = "run sudo systemctl reload gpubot"
	default:
		w.paste("gpubot serve" + configFlag(w.Path))
	}
	if cfg.DryRun {
		w.sayf("It starts as a dry run: commands and the waiting line work, but nudges go to the admins instead of to owners.")
		w.sayf("To go live once they look right, set dry_run: false in %s, then %s.", w.Path, reload)
	}
	if text := announcement(cfg); text != "" {
		w.heading("To tell the lab")
		w.sayf("%s", text)
	}
}

var shellWord = regexp.MustCompile(`^[\w./-]+$`)

// configFlag is empty if gpubot finds the config without one.
func configFlag(path string) string {
	found, _ := config.Find("")
	if absolute, err := filepath.Abs(found); err == nil && absolute == path {
		return ""
	}
	if !shellWord.MatchString(path) {
		path = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return " --config " + path
}

func announcement(cfg *config.Config) string {
	if cfg.Slack == nil && cfg.Mattermost == nil {
		return ""
	}
	text := `We have a bot for the GPUs. Type these in any channel; only you see the answer.
• ‹/gpus free› shows what is free now, with the line to paste.
• ‹/gpus notify› puts you in line, and messages you when it's your turn.
• ‹/gpus help› shows the rest.`
	if len(cfg.Hosts) > 0 {
		text += "\nIf a process of yours sits idle on a GPU for hours, it may ask you about it in private. It never stops anything."
	}
	if cfg.People.EmailDomain == "" && !cfg.People.MatchUsername && len(cfg.Hosts) > 0 {
		text += "\nPlease type ‹/gpus iam YOUR-LOGIN› once, so that it knows which jobs are yours."
	}
	if cfg.Slack == nil && len(cfg.Mattermost.CommandToken) == 0 {
		text = strings.NewReplacer("Type these in any channel; only you see the answer.", "Send these to @gpubot in a direct message.", "/gpus ", "").Replace(text)
	}
	return strings.NewReplacer("‹", "`", "›", "`").Replace(text)
}
