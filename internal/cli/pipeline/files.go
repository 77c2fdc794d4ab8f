package pipeline

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/input"
	"github.com/hark/hark/internal/topic"
)

// StandardInput is the name that stands for it among files.
const StandardInput = "-"

const defaultTopic = "events"

// A File is an input that is known to exist. It is opened when its turn comes.
type File struct {
	// Name is what messages call it.
	Name string
	// size is 0 for a stream.
	size int64
	// isStream is set for a pipe or a terminal, whose events may be happening now.
	isStream bool
	topic    string
	open     func() (io.ReadCloser, error)
}

// Find returns the file at a path, or why it cannot be read.
func Find(path string, stdin *os.File) (File, error) {
	file := File{Name: path, topic: topicOf(path), open: func() (io.ReadCloser, error) { return os.Open(path) }}
	stat := func() (os.FileInfo, error) { return os.Stat(path) }
	if path == StandardInput {
		file = File{Name: "stdin", topic: defaultTopic, open: func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }}
		stat = stdin.Stat
	}
	info, err := stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = errors.New("this is a folder; name the files in it")
	case !info.Mode().IsRegular():
		// Opening a named pipe to try it would disturb its writer.
		file.isStream = true
	default:
		file.size = info.Size()
		var source io.Closer
		if source, err = file.open(); err == nil {
			err = source.Close()
		}
	}
	return file, terminal.Cause(err)
}

// IsStream reports whether the file's events may be happening now.
func (f File) IsStream() bool { return f.isStream }

// ReadUpTo returns the file's bytes, but no more than a limit.
func (f File) ReadUpTo(limit int64) ([]byte, error) {
	source, err := f.open()
	if err != nil {
		return nil, err
	}
	content := bytes.NewBuffer(make([]byte, 0, min(f.size, limit)+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(source, limit))
	return content.Bytes(), errors.Join(err, source.Close())
}

// topicOf is a file's name up to its first dot, made into a topic.
func topicOf(path string) string {
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	var name []byte
	for _, r := range stem {
		if r == utf8.RuneError || !topic.InWord(r) {
			r = '_'
		}
		if len(name)+utf8.RuneLen(r) > topic.MaxBytes {
			break
		}
		name = utf8.AppendRune(name, r)
	}
	if len(name) == 0 {
		return defaultTopic
	}
	return string(name)
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countingReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	r.count.Add(int64(n))
	return n, err
}

// readFiles feeds every file in turn.
func (p *pipeline) readFiles(add func(*entry) bool) {
	for _, file := range p.Files {
		if !p.readFile(file, add) {
			return
		}
	}
}

// readFile returns false if no more entries are wanted.
func (p *pipeline) readFile(file File, add func(*entry) bool) bool {
	source, err := file.open()
	if err != nil {
		return add(&entry{file: file.Name, problem: terminal.Cause(err)})
	}
	defer func() { _ = source.Close() }() // Nothing was written to it.

	options := p.Input
	options.Complete = !file.isStream
	options.Warn = func(line int, message string) {
		add(&entry{file: file.Name, line: line, problem: errors.New(message), isWarning: true})
	}
	reader := input.NewReader(countingReader{source, &p.bytesRead}, options)
	// Unless they name their time, a file's events all happen at once.
	next := entry{file: file.Name, event: engine.Event{Time: time.Now()}}
	if next.event.Topic = p.Labels.Topic; next.event.Topic == "" {
		next.event.Topic = file.topic
	}
	for more := true; more; {
		record, err := reader.Next()
		if err == nil {
			next.line, next.event.Data = record.Line, record.Data
			if file.isStream && p.Labels.Clock == nil {
				next.event.Time = time.Now()
			}
			more = add(&next)
		} else if bad, ok := errors.AsType[*input.LineError](err); ok {
			more = add(&entry{file: file.Name, line: bad.Line, problem: errors.New(bad.Cause)})
		} else {
			return errors.Is(err, io.EOF) || add(&entry{file: file.Name, problem: terminal.Cause(err)})
		}
	}
	return false
}
