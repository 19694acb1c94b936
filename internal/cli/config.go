package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gpubot/internal/config"
)

// reader is config.Load or config.LoadWithoutSecrets.
type reader = func(path string) (config.Config, error)

// read returns the config with the flags applied. With -H, only a file that
// --config names is read, and the hosts of -H are its only sources.
func (c *cli) read(load reader) (cfg config.Config, err error) {
	var path string
	if len(c.hosts) == 0 || c.configFile != "" {
		path, err = config.Find(c.configFile)
	}
	if err == nil {
		cfg, err = load(path)
	}
	if err == nil && c.sshConfig != "" {
		cfg.SSH.Config, err = filepath.Abs(c.sshConfig)
	}
	if err != nil || len(c.hosts) == 0 {
		return cfg, err
	}
	hosts, err := config.ParseHosts(strings.Join(c.hosts, ","))
	if err != nil {
		return cfg, fmt.Errorf("-H: %w", err)
	}
	for i, h := range hosts {
		if j := slices.IndexFunc(cfg.Hosts, func(known config.Host) bool { return known.Name == h.Address }); j >= 0 {
			hosts[i] = cfg.Hosts[j]
		}
	}
	cfg.PollOnly(hosts)
	return cfg, nil
}

// readIfAny is read for a command that needs no config. It uses the defaults if
// the file that it comes across is one that this account may not read.
func (c *cli) readIfAny() (config.Config, error) {
	cfg, err := c.read(config.LoadWithoutSecrets)
	if errors.Is(err, fs.ErrPermission) && c.configFile == "" && os.Getenv("GPUBOT_CONFIG") == "" {
		return config.Load("")
	}
	return cfg, err
}

// readToPoll is read for a command that needs something to poll.
func (c *cli) readToPoll(load reader) (config.Config, error) {
	cfg, err := c.read(load)
	if err != nil {
		return cfg, err
	}
	return cfg, cfg.RequireSource()
}
