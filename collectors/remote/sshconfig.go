package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	systemConfig    = "/etc/ssh/ssh_config"
	maxIncludeDepth = 16 // as in OpenSSH
)

// sshConfig is an ssh config with its includes read in. It is parsed here
// because kevinburke/ssh_config rejects most Match lines, matches patterns
// differently from ssh, and can't be told where home is.
type sshConfig struct {
	directives []directive
	// needsSSH is set when only `ssh -G` is sure to evaluate the config rightly.
	needsSSH bool
	// stamps holds the stamp of each file or Include pattern that was read.
	stamps map[string]string
}

type directive struct {
	keyword  string // in lower case
	args     []string
	place    string // "file line 3"
	included []directive
}

// readConfig reads the named file, or else the user's and the system's. With an
// error it still returns what it could read.
func readConfig(named string, me account) (*sshConfig, error) {
	c := &sshConfig{stamps: map[string]string{}}
	files := []string{me.path("~/.ssh/config"), systemConfig}
	if named != "" {
		files = []string{named}
	}
	for _, file := range files {
		base := me.path("~/.ssh")
		if file == systemConfig && named == "" {
			base = filepath.Dir(systemConfig)
		}
		c.stamps[file] = globStamp(file)
		directives, err := c.readFile(file, base, me, 0)
		c.directives = append(c.directives, directive{keyword: "include", included: directives})
		defaultMissing := named == "" && errors.Is(err, fs.ErrNotExist)
		if err != nil && !defaultMissing {
			return c, err
		}
	}
	// Versions of ssh differ on whether "ProxyJump none" cancels a later ProxyCommand.
	if slices.Contains(arguments(c.directives, "proxyjump"), "none") && arguments(c.directives, "proxycommand") != nil {
		c.needsSSH = true
	}
	return c, nil
}

func (c *sshConfig) readFile(file, base string, me account, depth int) ([]directive, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var directives []directive
	for i, line := range strings.Split(string(data), "\n") {
		d, err := parseDirective(line)
		d.place = fmt.Sprintf("%s line %d", file, i+1)
		if err != nil {
			return directives, fmt.Errorf("%s: %w", d.place, err)
		}
		switch d.keyword {
		case "":
			continue
		case "match":
			c.needsSSH = true
		case "canonicalizehostname":
			c.needsSSH = c.needsSSH || d.args[0] != "no"
		case "include":
			d.included, err = c.include(d, base, me, depth+1)
			if err != nil {
				return directives, err
			}
		}
		directives = append(directives, d)
	}
	return directives, nil
}

// include returns one directive for each file, since a Host block ends with its file.
func (c *sshConfig) include(d directive, base string, me account, depth int) ([]directive, error) {
	if depth > maxIncludeDepth {
		return nil, fmt.Errorf("%s: Include goes round in a circle", d.place)
	}
	var all []directive
	for _, pattern := range d.args {
		c.needsSSH = c.needsSSH || strings.ContainsAny(pattern, "%$")
		pattern = me.path(pattern)
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(base, pattern)
		}
		c.stamps[pattern] = globStamp(pattern)
		for _, file := range glob(pattern) {
			if info, err := os.Stat(file); err != nil || info.IsDir() {
				continue
			}
			directives, err := c.readFile(file, base, me, depth)
			if err != nil {
				return nil, err
			}
			all = append(all, directive{keyword: "include", included: directives})
		}
	}
	return all, nil
}

// glob is glob(3), whose wildcards skip hidden files such as an editor's.
func glob(pattern string) []string {
	hidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	files, _ := filepath.Glob(pattern)
	return slices.DeleteFunc(files, func(file string) bool { return hidden(file) && !hidden(pattern) })
}

func globStamp(pattern string) string { return stamp(append(glob(pattern), pattern)...) }

func (c *sshConfig) changed() bool {
	for pattern, was := range c.stamps {
		if globStamp(pattern) != was {
			return true
		}
	}
	return false
}

// parseDirective gives no keyword for a blank line or a comment, and otherwise
// at least one argument.
func parseDirective(line string) (directive, error) {
	line = strings.TrimSpace(line)
	if line == "" || line[0] == '#' {
		return directive{}, nil
	}
	end := strings.IndexAny(line+" ", " \t=")
	d := directive{keyword: strings.ToLower(line[:end])}
	rest := strings.TrimLeft(line[end:], " \t=")
	var err error
	d.args, err = splitArgs(rest)
	if err == nil && len(d.args) == 0 {
		err = fmt.Errorf("%.40q has no value", line[:end])
	}
	if d.keyword == "proxycommand" {
		d.args = []string{rest}
	}
	return d, err
}

// splitArgs splits as ssh does: at blanks, with quotes, escapes and a comment.
func splitArgs(line string) ([]string, error) {
	var args []string
	for {
		line = strings.TrimLeft(line, " \t")
		if line == "" || line[0] == '#' {
			return args, nil
		}
		var arg []byte
		var quote byte
		for ; line != ""; line = line[1:] {
			c, escapable := line[0], `\"'`
			if quote == 0 {
				if c == ' ' || c == '\t' {
					break
				}
				escapable += " "
			}
			switch {
			case c == '\\' && len(line) > 1 && strings.Contains(escapable, line[1:2]):
				line = line[1:]
				arg = append(arg, line[0])
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			case quote != 0 && c == quote:
				quote = 0
			default:
				arg = append(arg, c)
			}
		}
		if quote != 0 {
			return nil, errors.New("a quote is not closed")
		}
		args = append(args, string(arg))
	}
}

// arguments returns the arguments of every line with the keyword, in any block.
func arguments(directives []directive, keyword string) []string {
	var all []string
	for _, d := range directives {
		if d.keyword == keyword {
			all = append(all, d.args...)
		}
		all = append(all, arguments(d.included, keyword)...)
	}
	return all
}

// ConfiguredHosts returns the sorted Host aliases that aren't patterns, following
// Include. An empty configFile means the files that ssh reads. It leaves out
// what it can't read.
func ConfiguredHosts(configFile string) []string {
	me := currentAccount()
	c, _ := readConfig(me.path(configFile), me)
	hosts := slices.DeleteFunc(arguments(c.directives, "host"), func(alias string) bool { return CheckAddress(alias) != nil })
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
