// Package corpus finds the public data sets and conformance suites that some
// tests read. They are not part of the repository.
package corpus

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns the path of a file or folder in the data folder, which is
// $HARK_TEST_DATA or else lies beside the checkout. It skips the test if the
// file is absent.
func Path(t testing.TB, name string) string {
	t.Helper()
	folder := os.Getenv("HARK_TEST_DATA")
	if folder == "" {
		folder = filepath.Join(checkout, "..", "shared", "data")
	}
	path := filepath.Join(folder, name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the public data set %s is absent; set HARK_TEST_DATA to the folder that holds it", name)
	}
	return path
}

// checkout is found from the folder in which tests start, since -trimpath leaves no path in the binary.
var checkout = func() string {
	folder, _ := os.Getwd() // Without one, the data sets are absent.
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "cmd", "hark")); err == nil {
			break
		}
	}
	return folder
}()
