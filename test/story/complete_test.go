package story

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A sentence that nobody has seen in place is one that nobody has read.
func TestEverySentenceIsInAGoldenFile(t *testing.T) {
	var golden strings.Builder
	for _, path := range glob(t, "testdata/*", "../../internal/rules/*/testdata/*") {
		text, _ := os.ReadFile(path) // a folder adds nothing
		golden.Write(text)
	}
	said := strings.ReplaceAll(golden.String(), "`", "")
	verbs := regexp.MustCompile(`%[-+#.\d\[\]]*[a-z%]`)
	for _, path := range glob(t, "../../internal/rules/*.go", "../../internal/rules/*/*.go", "../../notify/mail/*.go", "../../bot/*.go", "../../internal/view/*.go") {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		for _, format := range formats(t, path) {
			parts := verbs.Split(strings.ReplaceAll(format, "`", ""), -1)
			for i := range parts {
				parts[i] = regexp.QuoteMeta(parts[i])
			}
			if !regexp.MustCompile(strings.Join(parts, ".*")).MatchString(said) {
				t.Errorf("no golden file has %q, of %s", format, path)
			}
		}
	}
}

// glob fails on a pattern that matches nothing, so that moving a folder can't
// quietly take it out of a test.
func glob(t testing.TB, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		if len(found) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		paths = append(paths, found...)
	}
	return paths
}

// formats lists the literal formats that a file makes messages from.
func formats(t *testing.T, path string) (found []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		call, ok := node.(*ast.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		function, _ := call.Fun.(*ast.SelectorExpr)
		literal, _ := call.Args[0].(*ast.BasicLit)
		if function != nil && literal != nil && slices.Contains([]string{"Newf", "Sayf", "Textf", "Addf"}, function.Sel.Name) {
			format, _ := strconv.Unquote(literal.Value)
			found = append(found, format)
		}
	}
	return found
}
