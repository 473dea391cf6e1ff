package rules_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/cause"
)

// inspect visits the syntax of the files that match a pattern, apart from tests.
func inspect(t *testing.T, pattern string, visit func(pkg string, node ast.Node)) {
	names, _ := filepath.Glob(pattern)
	if names == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			visit(file.Name.Name, node)
		}
	}
}

func TestEveryRuleIsListed(t *testing.T) {
	listed := map[string]bool{}
	inspect(t, "rules.go", func(_ string, node ast.Node) {
		if name, ok := node.(*ast.SelectorExpr); ok {
			listed[types.ExprString(name)] = true
		}
	})
	inspect(t, "*/*.go", func(pkg string, node ast.Node) {
		variable, ok := node.(*ast.ValueSpec)
		if !ok || len(variable.Values) != 1 {
			return
		}
		value, ok := variable.Values[0].(*ast.CompositeLit)
		if name := pkg + "." + variable.Names[0].Name; ok && types.ExprString(value.Type) == "rule.Rule" && !listed[name] {
			t.Errorf("the rule %s is never applied; list it in All, in internal/rules/rules.go", name)
		}
	})
}

func TestEveryCauseHasAnEntry(t *testing.T) {
	inspect(t, "../cause/*.go", func(_ string, node ast.Node) {
		constant, ok := node.(*ast.ValueSpec)
		if !ok || types.ExprString(constant.Type) != "ID" {
			return
		}
		if name, _ := strconv.Unquote(types.ExprString(constant.Values[0])); !cause.ID(name).Known() {
			t.Errorf("cause.%s has no Entry; add one to the list in its file", constant.Names[0].Name)
		}
	})
}
