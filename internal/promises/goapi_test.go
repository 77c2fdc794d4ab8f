package promises

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	// These make go test run again when the API changes.
	_ "github.com/hark/hark"
	_ "github.com/hark/hark/remote"

	"github.com/hark/hark/internal/testkit"
)

const module = "github.com/hark/hark"

func TestGoAPI(t *testing.T) {
	t.Parallel()
	public := []string{module, module + "/remote"}
	list := exec.Command("go", append([]string{"list", "-export", "-f", "{{.ImportPath}}={{.Export}}"}, public...)...)
	list.Stderr = os.Stderr
	compiled := make(map[string]string)
	for line := range strings.Lines(string(testkit.Must(list.Output())(t))) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		compiled[path] = file
	}
	source := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	var packages []*types.Package
	for _, path := range public {
		packages = append(packages, testkit.Must(source.Import(path))(t))
	}
	holdTo(t, "go.txt", listAPI(packages...), lostLines)
}

// An apiLister writes a line for each thing that a program can rely on. Parameters' names are not among those.
type apiLister struct {
	lines []string
	// aliases has the public names of types from elsewhere, which may then move.
	aliases map[*types.TypeName]string
	public  []*types.Package
	listed  map[*types.TypeName]bool
}

func listAPI(packages ...*types.Package) string {
	l := &apiLister{aliases: make(map[*types.TypeName]string), public: packages, listed: make(map[*types.TypeName]bool)}
	var objects []types.Object
	for _, p := range packages {
		for _, name := range slices.DeleteFunc(p.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
			object := p.Scope().Lookup(name)
			objects = append(objects, object)
			if named, ok := types.Unalias(object.Type()).(*types.Named); ok && isTypeName(object) && l.isHidden(named.Obj()) && l.aliases[named.Obj()] == "" {
				l.aliases[named.Obj()] = p.Name() + "." + name
			}
		}
	}
	for _, object := range objects {
		name, spelled := object.Pkg().Name()+"."+object.Name(), l.spell(object.Type())
		switch object := object.(type) {
		case *types.Const:
			l.add("const %s %s = %s", name, spelled, object.Val().ExactString())
		case *types.Var:
			l.add("var %s %s", name, spelled)
		case *types.Func:
			l.add("func %s%s", name, strings.TrimPrefix(spelled, "func"))
		case *types.TypeName:
			if spelled != name {
				l.add("type %s = %s", name, spelled)
			}
		}
	}
	return listOf(l.lines)
}

func isTypeName(object types.Object) bool {
	_, ok := object.(*types.TypeName)
	return ok
}

func (l *apiLister) add(format string, values ...any) {
	l.lines = append(l.lines, fmt.Sprintf(format, values...))
}

// isHidden says that a program cannot name a type but through an alias.
func (l *apiLister) isHidden(name *types.TypeName) bool {
	return name.Pkg() != nil && (!name.Exported() || strings.Contains(name.Pkg().Path(), "/internal/"))
}

// spell also lists each of our types that it meets.
func (l *apiLister) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return l.spellNamed(t)
	case *types.Pointer:
		return "*" + l.spell(t.Elem())
	case *types.Slice:
		return "[]" + l.spell(t.Elem())
	case *types.Map:
		return "map[" + l.spell(t.Key()) + "]" + l.spell(t.Elem())
	case *types.Signature:
		var parameters, results []string
		for v := range t.Params().Variables() {
			parameters = append(parameters, l.spell(v.Type()))
		}
		if last := len(parameters) - 1; t.Variadic() {
			parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
		}
		for v := range t.Results().Variables() {
			results = append(results, l.spell(v.Type()))
		}
		spelled := "func" + constraints(t.TypeParams()) + "(" + strings.Join(parameters, ", ") + ")"
		if results != nil {
			spelled += " (" + strings.Join(results, ", ") + ")"
		}
		return spelled
	case *types.Interface:
		if !t.IsMethodSet() {
			return t.String()
		}
		// All methods are on one line, since a new one breaks those who implement it.
		var methods []string
		for m := range t.Methods() {
			methods = append(methods, m.Name()+strings.TrimPrefix(l.spell(m.Type()), "func"))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	default:
		return t.String()
	}
}

func constraints(list *types.TypeParamList) (spelled string) {
	for parameter := range list.TypeParams() {
		spelled += fmt.Sprintf("[%s %s]", parameter, parameter.Constraint())
	}
	return spelled
}

func (l *apiLister) spellNamed(t *types.Named) string {
	object := t.Obj()
	name, isAliased := l.aliases[object]
	switch {
	case isAliased:
	case l.isHidden(object) && !hasExportedParts(t):
		return "opaque"
	case object.Pkg() == nil:
		return object.Name()
	default:
		name = object.Pkg().Name() + "." + object.Name()
	}
	if isOurs := l.isHidden(object) || slices.Contains(l.public, object.Pkg()); isOurs && !l.listed[object] {
		l.listed[object] = true
		l.listType(name, t.Origin())
	}
	for argument := range t.TypeArgs().Types() {
		name += "[" + l.spell(argument) + "]"
	}
	return name
}

// hasExportedParts is false for a type, such as the settings behind an option, of which a program can use nothing.
func hasExportedParts(t *types.Named) bool {
	return t.Obj().Exported() || slices.ContainsFunc(slices.Collect(t.Methods()), (*types.Func).Exported)
}

func (l *apiLister) listType(name string, t *types.Named) {
	if structure, ok := t.Underlying().(*types.Struct); ok {
		l.add("type %s%s struct", name, constraints(t.TypeParams()))
		l.listFields(name, structure)
		if types.Comparable(t) {
			l.add("type %s is comparable", name)
		}
	} else {
		l.add("type %s%s %s", name, constraints(t.TypeParams()), l.spell(t.Underlying()))
	}
	ofValues := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method := selection.Obj(); method.Exported() {
			signature := method.Name() + strings.TrimPrefix(l.spell(method.Type()), "func")
			if l.add("method (*%s) %s", name, signature); ofValues.Lookup(nil, method.Name()) != nil {
				l.add("method (%s) %s", name, signature)
			}
		}
	}
}

func (l *apiLister) listFields(name string, structure *types.Struct) {
	for i := range structure.NumFields() {
		field := structure.Field(i)
		if field.Exported() {
			l.add("%s", strings.TrimSpace(fmt.Sprintf("field %s.%s %s %s", name, field.Name(), l.spell(field.Type()), structure.Tag(i))))
		} else if promoted, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			l.listFields(name, promoted)
		}
	}
}

func TestBreaksOfAGoAPIAreSeen(t *testing.T) {
	const original = `package p
		const Limit = 10
		var ErrGone error
		type Engine struct{ Name string; hidden int; inner }
		type inner struct{ Promoted int }
		type Note = note
		type note struct{ Degree float64 "json:\"degree\"" }
		type Caller interface{ Call(int) error }
		type Option func(*settings)
		type settings struct{ Size int }
		func New(name string, options ...Option) *Engine { return nil }
		func (*Engine) Close() error { return nil }
		func (Engine) Len() int { return 0 }
		// more`
	list := func(source string) string {
		files := token.NewFileSet()
		file := testkit.Must(parser.ParseFile(files, "p.go", source, 0))(t)
		return listAPI(testkit.Must(new(types.Config).Check("p", files, []*ast.File{file}, nil))(t))
	}
	tryChanges(t, original, list, lostLines, []change{
		{"// more", "func More() {}", ""},
		{"hidden int", "Added bool", ""},
		{"New(name", "New(label", ""},
		{"(*Engine) Close", "(Engine) Close", ""},
		{"Size int", "Other string", ""},
		{"Note = note\n\t\ttype note", "Note", ""},
		{"func New", "func Make", "func p.New"},
		{"name string, ", "", "func p.New"},
		{"...Option", "[]Option", "func p.New"},
		{"= 10", "= 11", "const p.Limit"},
		{"ErrGone error", "ErrGone string", "var p.ErrGone"},
		{"Name string;", "", "field p.Engine.Name"},
		{"Name string", "Name *string", "field p.Engine.Name"},
		{"Promoted int", "", "field p.Engine.Promoted"},
		{"hidden int", "hidden []int", "p.Engine is comparable"},
		{"Degree float64", "Degree float32", "field p.Note.Degree"},
		{"degree", "level", "field p.Note.Degree"},
		{"Call(int) error", "Call(int) error; Close()", "type p.Caller"},
		{"Call(int) error", "", "type p.Caller"},
		{"Close() error { return nil }", "Close() {}", "method (*p.Engine) Close"},
		{"(Engine) Len", "(*Engine) Len", "method (p.Engine) Len"},
	})
}
