package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"gpubot/internal/text"
)

// A schema is the part of JSON Schema (draft 7, which editors know best) that the config needs.
type schema struct {
	Schema      string          `json:"$schema,omitempty"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`

	Type    []string    `json:"type,omitempty"`
	Enum    []string    `json:"enum,omitempty"`
	Pattern string      `json:"pattern,omitempty"`
	Minimum json.Number `json:"minimum,omitempty"`
	Maximum json.Number `json:"maximum,omitempty"`
	Items   *schema     `json:"items,omitempty"`

	Required          []string           `json:"required,omitempty"`
	AnyOf             []*schema          `json:"anyOf,omitempty"`
	AllOf             []*schema          `json:"allOf,omitempty"`
	Properties        map[string]*schema `json:"properties,omitempty"`
	PatternProperties map[string]*schema `json:"patternProperties,omitempty"`
	// Others is false, or the schema of a map's values.
	Others json.RawMessage `json:"additionalProperties,omitempty"`
}

// schemaJSON returns a JSON Schema of the config file, for editors. It knows keys,
// types and bounds; only Load makes every check.
func schemaJSON() []byte {
	root := schemaOf(reflect.ValueOf(Default()), place{})
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", "gpubot config"
	root.PatternProperties = map[string]*schema{"^x-": {Description: "Ignored. A place for YAML anchors."}}
	data, _ := json.MarshalIndent(root, "", "  ")
	return append(data, '\n')
}

// schemaOf describes v's type. v holds the defaults.
func schemaOf(v reflect.Value, at place) *schema {
	switch t := v.Type(); {
	case isSection(t):
		return sectionSchema(v, at)
	case t.Kind() == reflect.Pointer:
		return schemaOf(reflect.Zero(t.Elem()), at)
	case t.Kind() == reflect.Slice:
		s := &schema{Type: []string{"array", "null"}, Items: schemaOf(reflect.Zero(t.Elem()), at)}
		if t.Elem() == reflect.TypeFor[Host]() {
			s.Items.Type = []string{"string", "object"}
		} else if isSection(t.Elem()) {
			s.Items.Type = []string{"object"}
			return s
		}
		s.Type = append(s.Type, "string") // "a, b"
		return s
	case t.Kind() == reflect.Map:
		values, _ := json.Marshal(schemaOf(reflect.Zero(t.Elem()), at))
		return &schema{Type: []string{"object", "null"}, Others: values}
	}
	return scalarSchema(v.Type(), at.tag)
}

func sectionSchema(v reflect.Value, at place) *schema {
	s := &schema{Type: []string{"object", "null"}, Properties: map[string]*schema{}, Others: json.RawMessage("false")}
	for _, f := range fieldsOf(v.Type()) {
		child := at.child(f.key, f.tag)
		m := meanings[child.path]
		property := schemaOf(v.Field(f.index), child)
		property.Description = m.text + "."
		if m.unset != "" && m.unset != required {
			property.Description += " Default: " + m.unset + "."
		}
		property.Default = defaultOf(v.Field(f.index))
		s.Properties[f.key] = property
		if f.secret {
			property.Description += ` A secret: write "${NAME}" to read it from the environment.`
			s.Properties[f.key+"_file"] = &schema{Description: "A file that holds " + f.key + ".", Type: []string{"string"}}
		}
		switch {
		case m.unset == required && f.secret:
			s.AllOf = append(s.AllOf, &schema{AnyOf: []*schema{{Required: []string{f.key}}, {Required: []string{f.key + "_file"}}}})
		case m.unset == required:
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}

func scalarSchema(t reflect.Type, tag reflect.StructTag) *schema {
	least, most := json.Number(cmp.Or(tag.Get("min"), "0")), json.Number(tag.Get("max"))
	switch {
	case t == reflect.TypeFor[time.Duration]():
		// The only length of time that needs no unit is 0.
		return &schema{Type: []string{"string", "integer"}, Pattern: `^(0$|[0-9.]+ *[^0-9., ])`, Minimum: "0", Maximum: "0"}
	case t == reflect.TypeFor[QuietHours]():
		return &schema{Type: []string{"string", "boolean"}} // YAML 1.1 reads off as false
	case t.Kind() == reflect.Bool:
		return &schema{Type: []string{"boolean"}}
	case t.Kind() == reflect.Int:
		return &schema{Type: []string{"integer"}, Minimum: least, Maximum: most}
	case t.Kind() == reflect.Float64:
		return &schema{Type: []string{"number"}, Minimum: least, Maximum: most}
	case tag.Get("as") == "url":
		return &schema{Type: []string{"string"}, Pattern: "^https?://"}
	}
	return &schema{Type: []string{"string"}, Enum: strings.Fields(tag.Get("oneof"))}
}

// defaultOf is v as the file would give it, or nil if it has no default.
func defaultOf(v reflect.Value) json.RawMessage {
	if isSection(v.Type()) || v.IsZero() && v.Kind() != reflect.Bool {
		return nil
	}
	if d, ok := v.Interface().(time.Duration); ok {
		return fmt.Appendf(nil, "%q", text.ShortDuration(d))
	}
	data, _ := json.Marshal(v.Interface())
	return data
}
