package config

import (
	"errors"
	"strings"

	"gpubot/internal/text"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	curlyQuotes    = "“”„‟‘’‚‛«»"
	curlyQuotesFix = `YAML doesn't know curly quotes; type straight ones (")`
	maxDepth       = 32
)

// parse returns the file's one document, or nil after reporting why it can't.
func parse(text string, r *report) (root *node) {
	defer func() {
		if recover() != nil { // the YAML library panics on some malformed input
			root = nil
			r.addf(0, "this is not valid YAML; check its brackets, quotes and indentation")
		}
	}()
	tokens := lexer.Tokenize(text)
	if line := tooDeep(tokens); line != 0 {
		r.addf(line, "this is nested more than %d deep; check its brackets", maxDepth)
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		explainSyntax(text, err, r)
		return nil
	}
	root = &node{line: 1}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); directive {
			continue
		}
		switch n := (treeBuilder{r, map[string]*node{}}).build(doc.Body, 1); {
		case n.kind == empty:
		case root.kind == empty:
			root = n
		default:
			r.addf(n.line, `a second YAML document starts here; remove the "---" or "..." above it`)
		}
	}
	return root
}

// tooDeep returns the line at which nesting passes maxDepth, or 0.
func tooDeep(tokens token.Tokens) int {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			if t.Prev == nil || t.Prev.Position.Line != t.Position.Line {
				dashes = 0
			}
			dashes++
		}
		if brackets > maxDepth || dashes > maxDepth {
			return t.Position.Line
		}
	}
	return 0
}

// syntaxHints name the usual causes of a syntax error, by the look of its line.
var syntaxHints = []struct {
	line *text.Pattern
	fix  string
}{
	{text.NewPattern(`[` + curlyQuotes + `]`), curlyQuotesFix},
	{text.NewPattern(`(^|[\s,\[{])\$\{`), `inside { } or [ ], put "${NAME}" in quotes`},
	{text.NewPattern(`[\s,\[{][\w.@-]+\[[\d:]`), `inside { } or [ ], put a pattern such as "node[01-08]" in quotes`},
	{text.NewPattern("(: |- |[,\\[] ?)[@*%`]"), "put a value that starts with @, *, % or ` in quotes"},
	{text.NewPattern(`"[^"]*\\[^"\\]`), `a backslash is an escape between double quotes; use single quotes`},
	{text.NewPattern(`^\s*[\w-]+\s*=`), `write "key: value", not "key = value"`},
	{text.NewPattern(`^\s*\w+:\S`), "put a space after the colon"},
	{text.NewPattern(`^\s*-[^\s-]`), "put a space after the dash"},
	{text.NewPattern(`^\s*[–—•]`), `start a list entry with a plain "- "`},
	{text.NewPattern(`^\s*\w+\s*$`), "put a colon after a key, or a dash before a list entry"},
	{text.NewPattern(`^[^{"']*: [^{"'#]*: `), `put a value that holds ": " in quotes, and each key on a line of its own`},
}

// excerpt matches the parts of the library's messages that repeat the file,
// which may be a secret. A single punctuation mark in quotes is kept.
var excerpt = text.NewPattern(`\s*(".*"|'\w.*'|'[^' ]{2,}.*')`)

func explainSyntax(text string, err error, r *report) {
	line, cause, fix := 0, "it can't be parsed", "check the indentation, quotes and brackets here and on the line above"
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		line, cause = syntax.GetToken().Position.Line, excerpt.ReplaceAllString(syntax.GetMessage(), "")
	}
	if lines := strings.Split(text, "\n"); line >= 1 && line <= len(lines) {
		for _, hint := range syntaxHints {
			if hint.line.MatchString(lines[line-1]) {
				fix = hint.fix
				break
			}
		}
	}
	r.addf(line, "this is not valid YAML (%s); %s", cause, fix)
}
