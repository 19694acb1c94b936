package doctor

import (
	"bytes"
	"os"
	"reflect"
	"slices"

	"gpubot/internal/config"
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
	return findings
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
