package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hark/hark/internal/testkit"
)

func names(files []file) (names []string) {
	for _, f := range files {
		names = append(names, f.name)
	}
	return names
}

func TestArchivesReadBackWithTheirModesAndOneTime(t *testing.T) {
	files := []file{{"hark", []byte("program"), true}, {"licenses/" + strings.Repeat("long/", 30) + "LICENSE", []byte("terms"), false}}
	var fromTar, fromZip []file
	read := func(name string, info fs.FileInfo, r io.Reader) file {
		if !info.ModTime().Equal(modified) || !strings.HasPrefix(name, "top/") {
			t.Errorf("%s is of %s", name, info.ModTime())
		}
		return file{strings.TrimPrefix(name, "top/"), testkit.Must(io.ReadAll(r))(t), info.Mode() == 0o755}
	}
	for r := tar.NewReader(testkit.Must(gzip.NewReader(bytes.NewReader(testkit.Must(tarred("top", files))(t))))(t)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		testkit.Check(t, err)
		fromTar = append(fromTar, read(header.Name, header.FileInfo(), r))
	}
	data := testkit.Must(zipped("top", files))(t)
	for _, f := range testkit.Must(zip.NewReader(bytes.NewReader(data), int64(len(data))))(t).File {
		fromZip = append(fromZip, read(f.Name, f.FileInfo(), testkit.Must(f.Open())(t)))
	}
	if !reflect.DeepEqual(fromTar, files) || !reflect.DeepEqual(fromZip, files) {
		t.Errorf("the tar has %v, and the zip %v", fromTar, fromZip)
	}
}

func TestOnlyDocumentsAreShipped(t *testing.T) {
	checkout := make(fstest.MapFS)
	want := []string{"LICENSE", "README.md", "deploy/hark.toml", "docs/images/a.png", "examples/a/main.go"}
	for _, name := range append([]string{"go.mod", "docs/.DS_Store", "examples/a/bin/a", "examples/a/a_test.go", "examples/hark-data/node"}, want...) {
		checkout[name] = new(fstest.MapFile)
	}
	if got := names(testkit.Must(readDocuments(checkout))(t)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	delete(checkout, "LICENSE")
	if _, err := readDocuments(checkout); err == nil {
		t.Error("a release needs its licence")
	}
}

func TestLicencesAreThoseOfTheLinkedPackages(t *testing.T) {
	root := t.TempDir()
	testkit.Check(t, os.CopyFS(root, fstest.MapFS{
		"LICENSE": {}, "a/COPYING": {}, "a/NOTICE.txt": {}, "a/license.go": {}, "a/used/LICENSE": {}, "a/unused/LICENSE": {}, "b/NOTICE": {},
	}))
	a, b := filepath.Join(root, "a"), filepath.Join(root, "b")
	got := names(testkit.Must(readLicences([]dependency{{"a@v1", a, filepath.Join(a, "used")}, {"a@v1", a, a}}))(t))
	if !slices.Equal(got, []string{"licenses/a@v1/COPYING", "licenses/a@v1/NOTICE.txt", "licenses/a@v1/used/LICENSE"}) {
		t.Errorf("got %q", got)
	}
	if _, err := readLicences([]dependency{{"b@v1", b, b}}); err == nil {
		t.Error("a module without a licence was taken")
	}
}

func TestWrongFlagsAreRefused(t *testing.T) {
	testkit.Check(t, release{version: "v1.2.3-rc.1", commit: "0af", targets: allTargets}.check(nil))
	for _, r := range []release{{}, {version: "1.0.0"}, {version: "v1.0.0 -w"}, {version: "v1.0.0", commit: "a b"}, {version: "v1.0.0", targets: []string{"linux"}}} {
		if r.check(nil) == nil {
			t.Errorf("%+v was taken", r)
		}
	}
}
