package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hark/hark/internal/atomicfile"
)

// A roll lists the streams that a folder has had, one a line. Without it, a stream that a
// careless copy left out would pass for a new one: all that is kept would be mailed again.
type roll struct {
	sync.Mutex
	path  string
	names []string
}

// callRoll refuses a folder that lacks a stream on its roll.
func (j *Journal) callRoll() error {
	r := &j.roll
	r.path = filepath.Join(j.options.Dir, "streams.txt")
	text, err := os.ReadFile(r.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.names = strings.Fields(string(text))
	for _, name := range r.names {
		if _, err := os.Stat(filepath.Join(j.streamsFolder(), name)); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is not whole: the stream %s, which %s lists, is gone; restore a backup", j.options.Dir, name, filepath.Base(r.path))
		}
	}
	return nil
}

// add is for a stream that exists, and comes before anything is written to it.
func (r *roll) add(name string) error {
	r.Lock()
	defer r.Unlock()
	if slices.Contains(r.names, name) {
		return nil
	}
	names := append(slices.Clone(r.names), name)
	err := atomicfile.Write(r.path, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, strings.Join(names, "\n"))
		return err
	})
	if err == nil {
		r.names = names
	}
	return err
}
