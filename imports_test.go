package hark_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

// Here a package goes by its folder, without internal/, and the root is hark.
const module = "github.com/hark/hark"

// layers follows the flow of an event. A package may import its own layer and those before it.
// One that is not named is in the layer of the nearest folder above it that is.
var layers = []string{
	"value vector period builtin topic like literal grams words fuzzy chance geo spelling",
	"intern pack grow wire prefetch notice atomicfile child nudge",
	"event",
	"input",
	"lang eventbridge",
	"costly/function costly/planner", // The evaluator names functions and tests, but calls nothing.
	"eval",
	"index",
	"costly",
	"rank repeat",
	"engine",
	"hark remote",
	"audit gen published",
	"broker",
	"site",
	"broker/api broker/gateway",
	"server",
	"demo localcluster experiment",
	"cli",
	"cmd examples release",
}

func isBelow(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") })
}

// isTestSupport also knows a stand-in that lives beside its subject by its name, as with mailtest.
func isTestSupport(name string) bool {
	return isBelow(name, "testkit") || strings.HasSuffix(name, "test")
}

func layerOf(name string) (layer int, found bool) {
	if isTestSupport(name) {
		return len(layers), true
	}
	longest := 0
	for i, folders := range layers {
		for folder := range strings.FieldsSeq(folders) {
			if isBelow(name, folder) && len(folder) > longest {
				layer, longest = i, len(folder)
			}
		}
	}
	return layer, longest > 0
}

// A graph has what each package of the module imports, on any system, but not for its tests.
type graph struct{ own, others map[string][]string }

func shortName(path string) string {
	if path == module {
		return "hark"
	}
	return strings.TrimPrefix(strings.TrimPrefix(path, module+"/"), "internal/")
}

func readGraph(t *testing.T) graph {
	g := graph{map[string][]string{}, map[string][]string{}}
	testkit.Check(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (path == "bench" || entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		name := shortName(filepath.ToSlash(filepath.Join(module, filepath.Dir(path))))
		own := g.own[name]
		for _, spec := range testkit.Must(parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly))(t).Imports {
			if imported := testkit.Must(strconv.Unquote(spec.Path.Value))(t); isBelow(imported, module) {
				own = append(own, shortName(imported))
			} else {
				g.others[name] = append(g.others[name], imported)
			}
		}
		slices.Sort(own)
		g.own[name] = slices.Compact(own)
		return nil
	}))
	return g
}

// linkedBy returns a package and all of the module that it links.
func (g graph) linkedBy(t *testing.T, name string) []string {
	linked := []string{name}
	for i := 0; i < len(linked); i++ {
		for _, imported := range g.own[linked[i]] {
			if !slices.Contains(linked, imported) {
				linked = append(linked, imported)
			}
		}
	}
	if !slices.Contains(linked, "index/kernel") {
		t.Fatalf("%s seems to link only %v", name, linked)
	}
	return linked
}

func TestImportsFollowTheFlowOfAnEvent(t *testing.T) {
	g := readGraph(t)
	for name, imports := range g.own {
		layer, found := layerOf(name)
		if !found && len(imports) > 0 {
			t.Errorf("%s is in no layer; add it there, and to docs/architecture.md", name)
			continue
		}
		for _, imported := range imports {
			if other, _ := layerOf(imported); other > layer {
				t.Errorf("%s imports %s, which comes after it", name, imported)
			}
		}
	}
	for folder := range strings.FieldsSeq(strings.Join(layers, " ")) {
		if _, found := g.own[folder]; !found && !isBelow(folder, "cmd", "examples") {
			t.Errorf("the layers name %s, which is no package", folder)
		}
	}
}

func TestTheLibraryLinksOnlyTheMainPath(t *testing.T) {
	g := readGraph(t)
	for _, name := range g.linkedBy(t, "hark") {
		if isBelow(name, "published", "input", "costly/function/transport") {
			t.Errorf("the library links %s", name)
		}
		for _, imported := range g.others[name] {
			host, _, _ := strings.Cut(imported, "/")
			isSmall := isBelow(imported, "golang.org/x/text", "golang.org/x/sys", "github.com/rivo/uniseg", "github.com/go-json-experiment/json")
			if strings.Contains(host, ".") && !isSmall || isBelow(imported, "net/http", "os/exec", "flag") {
				t.Errorf("the library links %s, through %s", imported, name)
			}
		}
	}
}

func TestOnlyThoseWhoCompareKnowThePublishedAlgorithms(t *testing.T) {
	for name, imports := range readGraph(t).own {
		for _, imported := range imports {
			if isBelow(imported, "published") && !isBelow(name, "published", "experiment", "cli") {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
}

func TestOnlyTheJournalKnowsJetStream(t *testing.T) {
	var users []string
	for name, imports := range readGraph(t).others {
		if slices.Contains(imports, "github.com/nats-io/nats.go/jetstream") {
			users = append(users, name)
		}
	}
	if !slices.Equal(users, []string{"broker/journal"}) {
		t.Errorf("JetStream is imported by %v", users)
	}
}

func TestTheBinaryLinksNoTestSupport(t *testing.T) {
	g := readGraph(t)
	for _, name := range g.linkedBy(t, "cmd/hark") {
		if isTestSupport(name) || slices.Contains(g.others[name], "testing") {
			t.Errorf("the binary links %s", name)
		}
	}
}
