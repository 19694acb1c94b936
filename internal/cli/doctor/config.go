package doctor

import (
	"bytes"
	"os"
	"reflect"
	"slices"

	"gpubot/internal/config"
	"gpubot/internal/text"
)

func checkConfig(cfg *config.Config) []Finding {
	findings := []Finding{Config.ok(cfg.Path, "it is valid")}
	if exposed(cfg) {
		findings = append(findings, Config.warn(cfg.Path, "it holds a secret, and every account can read it",
			`Run chmod o-r on it, or move each secret to "${NAME}" or a KEY_file. If others may have read it, make new tokens.`))
	}
	if cfg.DryRun {
		findings = append(findings, Config.warn("dry_run", "nudges go to the admins and the log, not to owners",
			"Once they look right, set dry_run: false and reload the bot."))
	}
	return append(findings, checkSpeeds(cfg.Hosts)...)
}

func checkSpeeds(hosts []config.Host) []Finding {
	var without []string
	for _, h := range hosts {
		if h.Speed == 0 {
			without = append(without, h.Name)
		}
	}
	if len(without) == 0 || len(without) == len(hosts) {
		return nil
	}
	return []Finding{Config.warn("speed", "it is set for some hosts but not for "+text.List(without, "or", mostNamed)+", so an old card may be offered before a new one",
		"Give every host a speed, or none. A host without one counts as 1, and speed outranks the model.")}
}

// exposed reports whether the file itself gives a secret away.
func exposed(cfg *config.Config) bool {
	info, err := os.Stat(cfg.Path)
	if err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&0o004 == 0 {
		return false
	}
	data, _ := os.ReadFile(cfg.Path)              // it has just been read
	data = bytes.ReplaceAll(data, []byte{0}, nil) // UTF-16
	return slices.ContainsFunc(secretsOf(cfg), func(s string) bool { return bytes.Contains(data, []byte(s)) })
}

// secretsOf finds secrets by their type, so that a new key can't be missed.
func secretsOf(cfg *config.Config) (secrets []string) {
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.String:
			if v.Type() == reflect.TypeFor[config.Secret]() && v.Len() > 0 {
				secrets = append(secrets, v.String())
			}
		case reflect.Pointer:
			walk(v.Elem())
		case reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		case reflect.Struct:
			for i := range v.NumField() {
				walk(v.Field(i))
			}
		}
	}
	rest := *cfg
	rest.Hosts = nil // there may be 100,000, with no secret
	walk(reflect.ValueOf(rest))
	return secrets
}
