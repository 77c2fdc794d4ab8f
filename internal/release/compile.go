package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	mainPackage = "./cmd/hark"
	// stamped has the variables that hark version shows.
	stamped = "github.com/hark/hark/internal/cli"
)

type platform struct{ system, architecture string }

func platformOf(target string) platform {
	system, architecture, _ := strings.Cut(target, "/")
	return platform{system, architecture}
}

// runGo overrules those of the user's settings that would change the program.
func (p platform) runGo(arguments ...string) ([]byte, error) {
	command := exec.Command("go", arguments...)
	command.Env = append(os.Environ(), "GOOS="+p.system, "GOARCH="+p.architecture, "CGO_ENABLED=0",
		"GOFLAGS=-trimpath -buildvcs=false", "GOAMD64=v1", "GOARM64=v8.0", "GOEXPERIMENT=", "GOFIPS140=off", "GOWORK=off")
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w", arguments[0], err)
	}
	return output, nil
}

func (p platform) compile(version, commit string) (program file, err error) {
	folder, err := os.MkdirTemp("", "hark-release")
	if err != nil {
		return program, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	program = file{name: "hark", executable: true}
	if p.system == "windows" {
		program.name += ".exe"
	}
	path := filepath.Join(folder, program.name)
	flags := fmt.Sprintf("-s -X %s.releaseVersion=%s -X %[1]s.releaseCommit=%[3]s", stamped, version, commit)
	if _, err = p.runGo("build", "-ldflags", flags, "-o", path, mainPackage); err == nil {
		program.data, err = os.ReadFile(path)
	}
	return program, err
}

// gitCommit is "" without git, or outside a repository of hark's own.
func gitCommit() string {
	if _, err := os.Stat(".git"); err != nil {
		return ""
	}
	head, err := exec.Command("git", "rev-parse", "HEAD").Output()
	if err != nil {
		return ""
	}
	commit := strings.TrimSpace(string(head))
	if changes, err := exec.Command("git", "status", "--porcelain").Output(); err != nil || len(changes) > 0 {
		return commit + "+dirty"
	}
	return commit
}
