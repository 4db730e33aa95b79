package main

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// changes are those of the mutators that gremlins uses by default.
var changes = map[string]map[string]string{
	"ARITHMETIC_BASE":       {"+": "-", "-": "+", "*": "/", "/": "*", "%": "*"},
	"CONDITIONALS_BOUNDARY": {"<": "<=", "<=": "<", ">": ">=", ">=": ">"},
	"CONDITIONALS_NEGATION": {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"},
	"INCREMENT_DECREMENT":   {"++": "--", "--": "++"},
	"INVERT_NEGATIVES":      {"-": "+"},
}

// switches joins the package. MUTANT names the one that is on; without it, each is announced when first reached.
const switches = `package %s
import ("os"; "strconv"; "sync/atomic")
var mutantID, mutantNone = strconv.Atoi(os.Getenv("MUTANT"))
var mutantSeen [%d]atomic.Bool
func mutantOn(id int) bool {
	if mutantNone != nil && !mutantSeen[id].Swap(true) { println("reached mutant", id) }
	return mutantNone == nil && id == mutantID
}
func mutantPick[T any](id int, plain, changed T) T {
	if mutantOn(id) { return changed }
	return plain
}
func mutantSum[T ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64](op rune, a, b T) T {
	switch op {
	case '+': return a + b
	case '-': return a - b
	case '*': return a * b
	case '/': return a / b
	}
	return a - a/b*b
}
`

type rewriter struct {
	fset    *token.FileSet
	info    types.Info
	sources map[string]string
	mutants []*mutant
	at      map[token.Pos][]int
}

// rewrite fills in the mutants of the package in dir, and returns its files with the switches in them.
func rewrite(dir string, mutants []*mutant) (map[string]string, error) {
	r := rewriter{token.NewFileSet(), types.Info{Types: map[ast.Expr]types.TypeAndValue{}}, map[string]string{}, mutants, map[token.Pos][]int{}}
	files, err := r.load(dir)
	if err != nil {
		return nil, err
	}
	rewritten := map[string]string{filepath.Join(dir, "mutant_switches.go"): fmt.Sprintf(switches, files[0].Name, len(mutants))}
	for _, file := range files {
		ast.Inspect(file, r.locate)
		rewritten[r.fset.File(file.Pos()).Name()] = r.splice(file, file.FileStart, file.FileEnd)
	}
	if i := slices.IndexFunc(mutants, func(m *mutant) bool { return m.to == "" }); i >= 0 {
		return nil, fmt.Errorf("%s has no operator for %s", mutants[i].place, mutants[i].kind)
	}
	return rewritten, nil
}

func (r *rewriter) load(dir string) ([]*ast.File, error) {
	list, err := goTool(dir, "list", "-deps", "-export", "-f", `{{.ImportPath}}{{"\t"}}{{.Export}}{{"\t"}}{{join .GoFiles "\t"}}`)
	if err != nil {
		return nil, err
	}
	exports, names := map[string]string{}, []string(nil)
	for line := range strings.SplitSeq(strings.TrimSpace(list), "\n") {
		fields := strings.Split(line, "\t")
		exports[fields[0]], names = fields[1], fields[2:] // the package itself comes last
	}
	var files []*ast.File
	for _, name := range names {
		path := filepath.Join(dir, name)
		source, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		file, err := parser.ParseFile(r.fset, path, source, 0)
		if err != nil {
			return nil, err
		}
		r.sources[path], files = string(source), append(files, file)
	}
	config := types.Config{Importer: importer.ForCompiler(r.fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })}
	_, err = config.Check(dir, r.fset, files, &r.info)
	return files, err
}

func operator(n ast.Node) (token.Pos, token.Token) {
	switch n := n.(type) {
	case *ast.BinaryExpr:
		return n.OpPos, n.Op
	case *ast.UnaryExpr:
		return n.OpPos, n.Op
	case *ast.IncDecStmt:
		return n.TokPos, n.Tok
	}
	return token.NoPos, token.ILLEGAL
}

// locate finds the mutants of a node's operator.
func (r *rewriter) locate(n ast.Node) bool {
	pos, op := operator(n)
	if !pos.IsValid() {
		return true
	}
	where := r.fset.Position(pos)
	place := filepath.Base(where.String())
	for id, m := range r.mutants {
		if filepath.Base(m.place) != place {
			continue
		}
		m.path, m.offset, m.from, m.to = where.Filename, where.Offset, op.String(), changes[m.kind][op.String()]
		expr, _ := n.(ast.Expr)
		joinsText := op == token.ADD && types.Identical(types.Default(r.info.TypeOf(expr)).Underlying(), types.Typ[types.String])
		m.void = joinsText || slices.ContainsFunc(r.at[pos], func(other int) bool { return r.mutants[other].to == m.to })
		if !m.void {
			r.at[pos] = append(r.at[pos], id)
		}
	}
	return true
}

func (r *rewriter) text(from, to token.Pos) string {
	file := r.fset.File(from)
	return r.sources[file.Name()][file.Offset(from):file.Offset(to)]
}

// splice returns the text of a node with all switches in it.
func (r *rewriter) splice(root ast.Node, from, to token.Pos) string {
	var out strings.Builder
	ast.Inspect(root, func(n ast.Node) bool {
		if text := r.withSwitch(n); text != "" {
			out.WriteString(r.text(from, n.Pos()) + text)
			from = n.End()
			return false
		}
		switch n := n.(type) { // what must stay constant
		case *ast.GenDecl:
			return n.Tok != token.CONST
		case *ast.ArrayType:
			return false
		case ast.Expr:
			return r.info.Types[n].Value == nil
		}
		return true
	})
	return out.String() + r.text(from, to)
}

// withSwitch returns what replaces a node, or "" if its own operator gets no switch.
func (r *rewriter) withSwitch(n ast.Node) string {
	pos, op := operator(n)
	ids := r.at[pos]
	if len(ids) == 0 {
		return ""
	}
	inner := func(e ast.Expr) string { return r.splice(e, e.Pos(), e.End()) }
	changed := func(id int) string {
		return r.text(n.Pos(), pos) + r.mutants[id].to + r.text(pos+token.Pos(len(op.String())), n.End())
	}
	first := r.mutants[ids[0]]
	if expr, _ := n.(ast.Expr); r.info.Types[expr].Value != nil {
		if r.info.TypeOf(expr) != types.Typ[types.Int] || op != token.SUB {
			return "" // only the compiler knows whether it still fits its type
		}
		first.switched = true
		return fmt.Sprintf("mutantPick[int](%d, %s, %s)", ids[0], r.text(n.Pos(), n.End()), changed(ids[0]))
	}
	for _, id := range ids {
		r.mutants[id].switched = true
	}
	sum := func(a, b string) string {
		return fmt.Sprintf("mutantSum(mutantPick(%d, %q, %q), %s, %s)", ids[0], first.from[0], first.to[0], a, b)
	}
	switch n := n.(type) {
	case *ast.IncDecStmt:
		return inner(n.X) + " = " + sum(inner(n.X), "1")
	case *ast.UnaryExpr:
		return sum("0", inner(n.X))
	}
	binary := n.(*ast.BinaryExpr)
	if op.Precedence() != token.EQL.Precedence() {
		return sum(inner(binary.X), inner(binary.Y))
	}
	text := inner(binary.X) + " " + op.String() + " " + inner(binary.Y)
	for _, id := range ids {
		text = fmt.Sprintf("(mutantOn(%d) && %s || !mutantOn(%[1]d) && %[3]s)", id, changed(id), text)
	}
	return text
}
