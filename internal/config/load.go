package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"gpubot/internal/text"

	"gpubot/internal/message"
)

// Find returns the config file to use: the one that flag names, else the one
// that GPUBOT_CONFIG names, else the first that exists of ./gpubot.yaml,
// gpubot/gpubot.yaml in $XDG_CONFIG_HOME or ~/.config, and
// /etc/gpubot/gpubot.yaml. It returns "" if there is none. A named file that is
// missing is an error.
func Find(flag string) (path string, err error) {
	return find(flag, "/etc")
}

func find(flag, etc string) (string, error) {
	if path := cmp.Or(flag, os.Getenv("GPUBOT_CONFIG")); path != "" {
		source := "--config"
		if flag == "" {
			source = "GPUBOT_CONFIG"
		}
		if path[0] == '~' { // shells leave it in --config=~/…
			if expanded, err := absolute(path, ""); err == nil {
				path = expanded
			}
		}
		if _, err := os.Stat(path); err != nil {
			return "", fmt.Errorf("%s names %s: %w; check the path", source, path, errors.Unwrap(err))
		}
		return path, nil
	}
	candidates := []string{"gpubot.yaml"}
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		candidates = append(candidates, filepath.Join(dir, "gpubot", "gpubot.yaml"))
	} else if home, err := os.UserHomeDir(); err == nil {
		candidates = append(candidates, filepath.Join(home, ".config", "gpubot", "gpubot.yaml"))
	}
	for _, path := range append(candidates, filepath.Join(etc, "gpubot", "gpubot.yaml")) {
		// A place that this user may not look into holds nothing for them.
		if _, err := os.Stat(path); err == nil {
			return path, nil
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR) {
			return "", fmt.Errorf("looking for a config: %w", err)
		}
	}
	return "", nil
}

// Load reads and checks a config file. An empty path gives the defaults. A
// config may have no hosts. The error has one "file:line: cause; fix" line for
// each problem, and never holds a secret.
func Load(path string) (Config, error) { return load(path, true) }

// LoadWithoutSecrets is Load for commands that run without the bot's
// environment and secret files. It leaves the chat sections and Email nil, and
// every Secret empty but those of Prometheus that it can read.
func LoadWithoutSecrets(path string) (Config, error) {
	c, err := load(path, false)
	for _, name := range message.ChatNames() {
		fieldByKey(&c, name).SetZero()
	}
	c.Email = nil
	return c, err
}

var listenLine = text.NewPattern(`(?m)^\x{FEFF}?(["']?listen["']?[ \t]*:.*)`)

// LoadListen reads only `listen` from a config, whatever is wrong with the rest of it.
func LoadListen(path string) (Config, error) {
	content, err := readText(path)
	if err != nil {
		return Config{}, fmt.Errorf("can't read the config %s: %w", path, err)
	}
	at := listenLine.FindStringSubmatchIndex(content)
	if at == nil {
		return fromText(path, "", false)
	}
	// Blank lines in place of those before it keep an error's line number right.
	before := strings.Repeat("\n", strings.Count(content[:at[2]], "\n"))
	return fromText(path, before+content[at[2]:at[3]]+"\n", false)
}

func load(path string, secrets bool) (Config, error) {
	if path == "" {
		return fromText("", "", secrets)
	}
	content, err := readText(path)
	if err != nil {
		return Config{}, fmt.Errorf("can't read the config %s: %w", path, err)
	}
	return fromText(path, content, secrets)
}

func fromText(path, content string, secrets bool) (Config, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Config{}, fmt.Errorf("finding the config's directory: %w", err)
	}
	c := Default()
	c.State = DefaultState(dir)
	if path != "" {
		c.Path = filepath.Join(dir, filepath.Base(path))
	}
	d := &decoder{report: &report{file: path}, dir: dir, secrets: secrets}
	content = normalise(content, d.report)
	if len(d.problems) == 0 {
		if root := parse(content, d.report); root != nil {
			d.decode(root, reflect.ValueOf(&c).Elem(), place{})
		}
	}
	if err := d.err(); err != nil {
		return Config{}, err
	}
	return c, nil
}

// NeedsRestart returns the first key that a reload can't change and that differs in next, or "".
func (c *Config) NeedsRestart(next *Config) string {
	for _, key := range slices.Concat([]string{"listen", "state", "public_url"}, message.ChatNames(), []string{"email"}) {
		if !reflect.DeepEqual(fieldByKey(c, key).Interface(), fieldByKey(next, key).Interface()) {
			return key
		}
	}
	return ""
}

// SystemDir is where the packages' service looks for its config.
const SystemDir = "/etc/gpubot"

// DefaultState is the state file of a config in a folder that names none. The
// service can't write beside its config.
func DefaultState(dir string) string {
	if dir == SystemDir {
		return "/var/lib/gpubot/gpubot.db"
	}
	return filepath.Join(dir, Default().State)
}
