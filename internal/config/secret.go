package config

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"reflect"
	"strings"

	"gpubot/internal/text"
)

// String is "[secret]", or empty for an empty secret.
func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return "[secret]"
}

// Format hides the secret from package fmt.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, s.String()) }

// LogValue hides the secret from package slog.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalText hides the secret from JSON and other encodings.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Format prints the config as JSON for every verb. Left to itself, fmt would
// dump a section's raw fields when the verb doesn't suit a pointer.
func (c Config) Format(f fmt.State, _ rune) {
	data, _ := json.Marshal(c)
	_, _ = f.Write(data)
}

var (
	variable     = text.NewPattern(`^\$\{([A-Za-z_]\w*)\}$`)
	nearVariable = text.NewPattern(`\$\{|^\$\(?[A-Z_][A-Z\d_]*\)?$`)
)

// secret resolves a secret as written. Its errors never hold the text.
func (d *decoder) secret(text string) (Secret, error) {
	m := variable.FindStringSubmatch(text)
	switch {
	case m == nil && nearVariable.MatchString(text):
		return "", errors.New(`to read the environment, write "${NAME}" as the whole value; a secret that only looks like that must come from a file`)
	case !d.secrets:
		return "", nil
	case m == nil:
		return Secret(text), nil
	}
	value := strings.TrimSpace(os.Getenv(m[1]))
	if value == "" {
		return "", fmt.Errorf("the environment variable %s is not set, or is empty; set it where gpubot runs", m[1])
	}
	return Secret(value), nil
}

// secretFile fills a Secret, or a []Secret with one on each line, from the file
// that p names. Errors leave the name out, in case it is the secret itself.
func (d *decoder) secretFile(p pair, v reflect.Value, at place) {
	if p.value.kind == invalid {
		return
	}
	if p.value.text == "" {
		d.failf(p.line, at, "needs the name of one file")
		return
	}
	if !d.secrets {
		return
	}
	var text string
	path, err := d.text(p.value.text, "", `as:"path"`)
	if err == nil {
		text, err = readText(path)
	}
	if err != nil {
		d.failf(p.line, at, "can't read this file (%v); a relative path starts at %s", err, d.dir)
		return
	}
	var secrets []Secret
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			secrets = append(secrets, Secret(line))
		}
	}
	switch {
	case len(secrets) == 0:
		d.failf(p.line, at, "this file is empty; put the secret in it")
	case v.Kind() == reflect.Slice:
		v.Set(reflect.ValueOf(secrets))
	case len(secrets) > 1:
		d.failf(p.line, at, "this file has %d lines; put only the secret in it", len(secrets))
	default:
		v.Set(reflect.ValueOf(secrets[0]))
	}
}

// resolveIfAble fills a secret that polling needs, even in a load without
// secrets. One that isn't at hand stays empty, and fails only its own source.
func (s section) resolveIfAble(key string, secret *Secret) {
	p, ok := s.set[key]
	if !ok || s.secrets {
		return
	}
	silent, v := &decoder{report: &report{}, dir: s.dir, secrets: true}, reflect.ValueOf(secret).Elem()
	if p.key == key {
		silent.decode(p.value, v, s.at)
	} else {
		silent.secretFile(p, v, s.at)
	}
}

// Matches compares a token with the secret in constant time, whatever their lengths.
func (s Secret) Matches(token string) bool {
	want, got := sha256.Sum256([]byte(s)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(want[:], got[:]) == 1
}
