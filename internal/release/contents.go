package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// readDocuments leaves out tests, hidden files, and what running an example leaves behind.
func readDocuments(checkout fs.FS) (files []file, err error) {
	for _, top := range []string{"LICENSE", "README.md", "deploy", "docs", "examples"} {
		err := fs.WalkDir(checkout, top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			base := entry.Name()
			if strings.HasPrefix(base, ".") || strings.HasSuffix(base, "_test.go") || slices.Contains([]string{"bin", "hark-data", "testdata"}, base) {
				if entry.IsDir() {
					return fs.SkipDir
				}
			} else if !entry.IsDir() {
				var data []byte
				data, err = fs.ReadFile(checkout, name)
				files = append(files, file{name, data, strings.HasPrefix(string(data), "#!")})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// A dependency is a linked package. Root is the folder of its module.
type dependency struct{ module, root, folder string }

// licences returns those of Go, and of every package that is linked for the platform.
func (p platform) licences() ([]file, error) {
	goRoot, err := p.runGo("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	root := strings.TrimSpace(string(goRoot))
	dependencies := []dependency{{"go", root, root}}
	const line = "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}"
	list, err := p.runGo("list", "-deps", "-f", line, mainPackage)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(list)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		dependencies = append(dependencies, dependency{fields[0], fields[1], fields[2]})
	}
	return readLicences(dependencies)
}

var (
	licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying)`)
	noticeName  = regexp.MustCompile(`(?i)^(notice|patents)`)
)

// readLicences looks from each package up to its module's top, since a part of a module may have terms of its own.
func readLicences(dependencies []dependency) (files []file, err error) {
	paths := make(map[string]string)
	for _, d := range dependencies {
		licensed := false
		for folder := d.folder; len(folder) >= len(d.root); folder = filepath.Dir(folder) {
			entries, err := os.ReadDir(folder)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				name := entry.Name()
				if !entry.IsDir() && path.Ext(name) != ".go" && (licenceName.MatchString(name) || noticeName.MatchString(name)) {
					licensed = licensed || licenceName.MatchString(name)
					paths[path.Join("licenses", d.module, filepath.ToSlash(folder[len(d.root):]), name)] = filepath.Join(folder, name)
				}
			}
		}
		if !licensed {
			return nil, fmt.Errorf("%s has no licence file in %s", d.module, d.root)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		data, err := os.ReadFile(paths[name])
		if err != nil {
			return nil, err
		}
		files = append(files, file{name: name, data: data})
	}
	return files, nil
}
