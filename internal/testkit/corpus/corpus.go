// Package corpus finds the public data sets and conformance suites that some
// tests read. They are not part of the repository.
package corpus

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns the path of a file or folder in the data folder, which is
// $HARK_TEST_DATA or else lies beside the checkout. It skips the test if the
// file is absent.
func Path(t testing.TB, name string) string {
	t.Helper()
	folder := os.Getenv("HARK_TEST_DATA")
	if folder == "" {
		_, thisFile, _, _ := runtime.Caller(0)
		folder = filepath.Join(filepath.Dir(thisFile), "..", "..", "..", "..", "shared", "data")
	}
	path := filepath.Join(folder, name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the public data set %s is absent; set HARK_TEST_DATA to the folder that holds it", name)
	}
	return path
}
