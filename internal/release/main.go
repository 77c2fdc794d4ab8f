// Release builds hark's release archives. It needs only Go. From the top of a checkout:
//
//	go run ./internal/release -version v1.0.0
//
// The same source, version, commit and Go release give the same bytes on any machine.
package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

var versionPattern = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

// A release is what the flags ask for.
type release struct {
	version, commit, folder string
	targets                 []string
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "the release's `VERSION`, such as v1.0.0")
	flag.StringVar(&r.commit, "commit", "", "the `COMMIT` that hark version shows (default: git's, if there is one)")
	flag.StringVar(&r.folder, "out", "dist", "write to `DIR`")
	targets := flag.String("targets", strings.Join(allTargets, ","), "build for these `SYSTEMS`, joined by commas")
	flag.Parse()
	r.targets = strings.Split(*targets, ",")
	if err := r.check(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(2)
	}
	if err := r.write(); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func (r release) check(arguments []string) error {
	if len(arguments) > 0 {
		return fmt.Errorf("%q is not a flag", arguments[0])
	}
	if !versionPattern.MatchString(r.version) {
		return fmt.Errorf("-version must look like v1.0.0 or v1.1.0-rc.1, not %q", r.version)
	}
	if strings.Trim(r.commit, "0123456789abcdef") != "" {
		return fmt.Errorf("-commit must be hexadecimal, not %q", r.commit)
	}
	for _, target := range r.targets {
		if !slices.Contains(allTargets, target) {
			return fmt.Errorf("%q is not one of %s", target, strings.Join(allTargets, ", "))
		}
	}
	return nil
}

func (r release) write() error {
	if _, err := os.Stat(mainPackage); err != nil {
		return errors.New("run this from the top of a checkout")
	}
	r.commit = cmp.Or(r.commit, gitCommit())
	documents, err := readDocuments(os.DirFS("."))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.folder, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, target := range slices.Compact(slices.Sorted(slices.Values(r.targets))) {
		name, data, err := r.archive(platformOf(target), documents)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		path := filepath.Join(r.folder, name)
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
		fmt.Println(path)
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
	}
	return os.WriteFile(filepath.Join(r.folder, "SHA256SUMS"), sums, 0o644)
}

func (r release) archive(p platform, documents []file) (name string, data []byte, err error) {
	program, err := p.compile(r.version, r.commit)
	if err != nil {
		return "", nil, err
	}
	licences, err := p.licences()
	if err != nil {
		return "", nil, err
	}
	top := fmt.Sprintf("hark_%s_%s_%s", strings.TrimPrefix(r.version, "v"), p.system, p.architecture)
	files := slices.Concat([]file{program}, documents, licences)
	if p.system == "windows" {
		data, err = zipped(top, files)
		return top + ".zip", data, err
	}
	data, err = tarred(top, files)
	return top + ".tar.gz", data, err
}
