package peer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadKey(t *testing.T) {
	file := filepath.Join(t.TempDir(), "sites.key")
	read := func(content string) ([]byte, error) {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return ReadKey(file)
	}
	if _, err := ReadKey(file); err == nil || !strings.Contains(err.Error(), file) || !strings.Contains(err.Error(), keyAdvice) {
		t.Errorf("a missing file: %v", err)
	}
	if key, err := read(" " + string(testKey) + "\r\n"); err != nil || string(key) != string(testKey) {
		t.Errorf("got %q, %v", key, err)
	}
	for content, want := range map[string]string{
		"\n":                          "has 0 bytes",
		"hunter2\n":                   "has 7 bytes",
		strings.Repeat("k", 5*MaxKey): "more than 1024",
	} {
		if _, err := read(content); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
