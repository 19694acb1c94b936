package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/text"
)

// Bounds where a field gives none. They leave room for arithmetic.
const (
	longest = "3650d"
	largest = "1000000000"
)

// scalar stores text in v, as v's type and its field's tag say.
func (d *decoder) scalar(typed string, v reflect.Value, tag reflect.StructTag) (err error) {
	if typed == "" && v.Kind() != reflect.String {
		return errors.New("has no value; give one, or remove the key")
	}
	switch p := v.Addr().Interface().(type) {
	case *Secret:
		*p, err = d.secret(typed)
		return err
	case *string:
		*p, err = d.text(typed, *p, tag)
		return err
	case encoding.TextUnmarshaler:
		err = p.UnmarshalText([]byte(typed))
	case *bool:
		*p, err = parseBool(typed)
	case *time.Duration:
		*p, err = bounded(typed, text.ParseDuration, cmp.Or(tag.Get("min"), "0s"), cmp.Or(tag.Get("max"), longest))
	case *int:
		*p, err = bounded(typed, parseInt, cmp.Or(tag.Get("min"), "0"), cmp.Or(tag.Get("max"), largest))
	case *float64:
		*p, err = bounded(typed, parseFloat, cmp.Or(tag.Get("min"), "0"), cmp.Or(tag.Get("max"), largest))
	default:
		panic("config: no decoder for " + v.Type().String())
	}
	if err != nil {
		return errors.New(withoutSecret(err, typed))
	}
	return nil
}

func bounded[T cmp.Ordered](typed string, parse func(string) (T, error), least, most string) (T, error) {
	value, err := parse(typed)
	if err != nil {
		return value, err
	}
	if bound, _ := parse(least); value < bound {
		return value, fmt.Errorf("%s is too small; use %s or more", typed, least)
	}
	if bound, _ := parse(most); value > bound {
		return value, fmt.Errorf("%s is too large; use %s or less", typed, most)
	}
	return value, nil
}

func parseBool(typed string) (bool, error) {
	switch strings.ToLower(typed) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither true nor false; write one of those", quote(typed))
}

func parseInt(typed string) (int, error) {
	n, err := strconv.Atoi(typed)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%s is not a whole number; write only digits, with no unit", quote(typed))
	}
	return n, nil
}

var decimal = text.NewPattern(`^[-+]?(\d{1,15}(\.\d*)?|\.\d+)$`)

func parseFloat(typed string) (float64, error) {
	if !decimal.MatchString(typed) {
		return 0, fmt.Errorf("%s is not a number; write it like 2.3", quote(typed))
	}
	return strconv.ParseFloat(typed, 64)
}

// text checks a string. An empty one leaves the default.
func (d *decoder) text(typed, byDefault string, tag reflect.StructTag) (string, error) {
	switch as, words := tag.Get("as"), strings.Fields(tag.Get("oneof")); {
	case typed == "":
		return byDefault, nil
	case as == "text":
	case strings.Contains(typed, "${"), as == "path" && typed[0] == '$':
		return "", errors.New("only tokens and passwords can come from the environment; write the value itself")
	case strings.Contains(typed, "\n"), strings.Contains(typed, " - ") && as != "path":
		return "", errors.New("this value runs on into the next line; check that line's indentation")
	case as == "path":
		return absolute(typed, d.dir)
	case as == "url":
		return typed, checkURL(typed)
	case len(words) > 0:
		if !slices.Contains(words, strings.ToLower(typed)) {
			return "", fmt.Errorf("%s is not a choice; use %s", quote(typed), strings.Join(words, " or "))
		}
		return strings.ToLower(typed), nil
	}
	return typed, nil
}

var errNotURL = errors.New("is not a web address; write it like https://name.example.org")

func webAddress(typed string) (*url.URL, bool) {
	u, err := url.Parse(typed)
	isWeb := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	return u, isWeb && u.Hostname() != "" && !strings.Contains(typed, " ")
}

// checkURL checks a URL that paths are added to. It doesn't quote it, since it
// may hold a password.
func checkURL(typed string) error {
	switch u, ok := webAddress(typed); {
	case !ok:
		return errNotURL
	case u.User != nil, strings.ContainsAny(typed, "?#"):
		return errors.New(`can't hold a login, a "?" or a "#"; end it with the host or a path`)
	}
	return nil
}

// absolute expands a leading ~ or ~login, and starts a relative path at dir.
func absolute(path, dir string) (string, error) {
	if first, rest, _ := strings.Cut(path, "/"); strings.HasPrefix(first, "~") {
		home, err := homeOf(first[1:])
		if err != nil {
			return "", errors.New("the home directory that ~ stands for isn't known; write the full path")
		}
		path = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}

func homeOf(login string) (string, error) {
	lookup := func() (*user.User, error) { return user.Lookup(login) }
	if login == "" {
		if home, err := os.UserHomeDir(); err == nil {
			return home, nil
		}
		lookup = user.Current
	}
	u, err := lookup()
	if err != nil {
		return "", err
	}
	return u.HomeDir, nil
}
