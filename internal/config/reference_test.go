package config

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	schemaFile = "../../configs/gpubot.schema.json"
	docsFile   = "../../docs/config.md"
)

// current checks that a generated file holds want, or with -update makes it so.
func current(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		write(t, path, want)
	}
	if read(t, path) != want {
		t.Errorf("%s is out of date; run go test ./internal/config -update", path)
	}
}

// A documented key is a field with its dotted path and its default.
type documented struct {
	field
	section, path string
	value         reflect.Value
}

func keysOf(v reflect.Value, at place) []documented {
	var keys []documented
	for _, f := range fieldsOf(v.Type()) {
		child, value := at.child(f.key, ""), v.Field(f.index)
		keys = append(keys, documented{f, at.path, child.path, value})
		if isSection(f.inner) {
			if value.Type() != f.inner {
				value = reflect.Zero(f.inner)
			}
			keys = append(keys, keysOf(value, child)...)
		}
	}
	return keys
}

func allKeys() []documented { return keysOf(reflect.ValueOf(Default()), place{}) }

func TestEveryKeyHasAMeaningAndEveryMeaningAKey(t *testing.T) {
	var paths []string
	for _, k := range allKeys() {
		paths = append(paths, k.path)
	}
	equal(t, slices.Sorted(maps.Keys(meanings)), slices.Sorted(slices.Values(paths)))
}

func (k documented) typeName() string {
	name := map[reflect.Kind]string{reflect.Bool: "boolean", reflect.Int: "integer", reflect.Float64: "number"}[k.inner.Kind()]
	switch {
	case k.value.Kind() == reflect.Map:
		name = "map"
	case k.secret:
		name = "secret"
	case k.inner == reflect.TypeFor[time.Duration]():
		name = "duration"
	case k.inner == reflect.TypeFor[QuietHours]():
		name = "span"
	case k.tag.Get("oneof") != "":
		name = "`" + strings.ReplaceAll(k.tag.Get("oneof"), " ", "`, `") + "`"
	case name == "":
		name = map[string]string{"path": "path", "url": "URL"}[k.tag.Get("as")]
	}
	if k.value.Kind() == reflect.Slice {
		return strings.TrimSpace(name + " list")
	}
	if least := k.tag.Get("min"); least != "" {
		name += " ≥ " + least
	}
	if most := k.tag.Get("max"); most != "" {
		name += " ≤ " + most
	}
	return cmp.Or(name, "text")
}

// hasRow is false of sections and lists of them, which have tables of their own.
func (k documented) hasRow() bool { return !isSection(k.inner) || k.value.Kind() == reflect.Map }

func (k documented) row() string {
	unset := meanings[k.path].unset
	if value := defaultOf(k.value); value != nil {
		unset = "`" + strings.Trim(string(value), `"`) + "`"
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s |\n", k.path, k.typeName(), unset, meanings[k.path].text)
}

func TestTheReferenceListsEveryKeyWithItsDefault(t *testing.T) {
	table := regexp.MustCompile(`(?s)(<!-- keys: ([a-z_. ]+) -->\n).*?<!-- end -->`)
	page := table.ReplaceAllStringFunc(read(t, docsFile), func(old string) string {
		m := table.FindStringSubmatch(old)
		rows := m[1] + "| Key | Type | Default | Meaning |\n|---|---|---|---|\n"
		for _, section := range strings.Fields(m[2]) {
			for _, k := range allKeys() {
				if cmp.Or(k.section, "top") == section && k.hasRow() {
					rows += k.row()
				}
			}
		}
		return rows + "\n<!-- end -->"
	})
	current(t, docsFile, page)
	for _, k := range allKeys() {
		if k.hasRow() && !strings.Contains(page, k.row()) {
			t.Errorf("%s has no table for %s; add one with <!-- keys: %s -->", docsFile, k.path, k.section)
		}
	}
}

func TestTheReferencesExamplesAreRight(t *testing.T) {
	page := read(t, docsFile)
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Error("found no examples")
	}
	for _, m := range blocks {
		if _, err := fromText("example", m[1], false); err != nil {
			t.Errorf("%s\ngave %v", m[1], err)
		}
	}
	if _, err := loadText("idle:\n  afer: 1h\npoll: 15\n"); err == nil || !strings.Contains(page, err.Error()) {
		t.Errorf("the page doesn't show this message:\n%v", err)
	}
}

func TestTheSchemaFileIsCurrent(t *testing.T) { current(t, schemaFile, string(schemaJSON())) }

// validator returns a function that checks YAML against the schema.
func validator(t *testing.T) func(text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schemaJSON()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("gpubot.schema.json", document); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("gpubot.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(value)
	}
}

func TestEveryExampleFitsTheSchema(t *testing.T) {
	validate := validator(t)
	for name, text := range examples(t) {
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheSchemaAndLoadAgree(t *testing.T) {
	validate := validator(t)
	for text, good := range map[string]bool{
		"hosts: a, b":            true,
		"idle: {after: 2 hours}": true,
		"notify: {settle: 0}":    true,
		"quiet_hours: false":     true,
		"ssh:\nx-tags: [a]":      true,
		"mattermost: {url: 'https://chat.example.org', token_file: t}": true,

		"host: [a]":                                     false,
		"hosts: [{name: a, tag: [b]}]":                  false,
		"poll: 15":                                      false,
		"poll: '15'":                                    false,
		"hog: {memory_percent: 101}":                    false,
		"notify: {lapses: 0}":                           false,
		"ssh: {transport: telnet}":                      false,
		"slurm: [{login: a}]":                           false,
		"slurm: hawk":                                   false,
		"public_url: example.org":                       false,
		"people: {map: {alice: [a]}}":                   false,
		"mattermost: {url: 'https://chat.example.org'}": false,
	} {
		_, err := fromText("gpubot.yaml", text, false)
		if bySchema := validate(text); (err == nil) != good || (bySchema == nil) != good {
			t.Errorf("%q: Load gave %v, and the schema %v", text, err, bySchema)
		}
	}
}

func TestWritingADocumentedDefaultChangesNothing(t *testing.T) {
	want := mustLoad(t, "")
	for _, k := range allKeys() {
		value := defaultOf(k.value)
		if value == nil || k.value.IsZero() {
			continue
		}
		text := fmt.Sprintf("%s: %s", k.key, value)
		if k.section != "" {
			text = k.section + ":\n  " + text
		}
		equal(t, mustLoad(t, text), want)
	}
}
