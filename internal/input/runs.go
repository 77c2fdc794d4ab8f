package input

import (
	"bufio"
	"container/heap"
	"errors"
	"io"
	"os"
	"slices"
)

// A runFile holds sorted runs one after another. A nil one holds none.
type runFile struct {
	file *os.File
	ends []int64
	size int64
	// unlinked is set if the file is gone from its folder already.
	unlinked bool
}

func newRunFile(folder string) (*runFile, error) {
	file, err := os.CreateTemp(folder, "hark-sort-")
	if err != nil {
		return nil, err
	}
	// Where an open file can lose its name, not even a killed process leaves it behind.
	return &runFile{file: file, unlinked: os.Remove(file.Name()) == nil}, nil
}

func (f *runFile) write(items run) error {
	out := bufio.NewWriterSize(f.file, readSize)
	for {
		item, err := items()
		if errors.Is(err, io.EOF) {
			f.ends = append(f.ends, f.size)
			return out.Flush()
		}
		if err == nil {
			_, err = out.Write(item)
		}
		if err != nil {
			return err
		}
		f.size += int64(len(item))
	}
}

func (f *runFile) runs() []run {
	if f == nil {
		return nil
	}
	var runs []run
	var start int64
	for _, end := range f.ends {
		in := bufio.NewReaderSize(io.NewSectionReader(f.file, start, end-start), readSize)
		var item []byte
		runs = append(runs, func() ([]byte, error) {
			header, err := in.Peek(headerSize)
			if err != nil {
				return nil, err
			}
			item = slices.Grow(item[:0], itemSize(header))[:itemSize(header)]
			_, err = io.ReadFull(in, item)
			return item, err
		})
		start = end
	}
	return runs
}

func (f *runFile) close() error {
	if f == nil {
		return nil
	}
	err := f.file.Close()
	if !f.unlinked {
		err = errors.Join(err, os.Remove(f.file.Name()))
	}
	return err
}

// A merger is a heap of runs by their current items. Earlier runs win ties.
type merger struct {
	// waiting holds the runs until the first item is asked for.
	waiting []run
	heads   []*runHead
}

type runHead struct {
	key  sortKey
	item []byte
	rest run
}

func (m *merger) Len() int           { return len(m.heads) }
func (m *merger) Less(i, j int) bool { return m.heads[i].key.compare(m.heads[j].key) < 0 }
func (m *merger) Swap(i, j int)      { m.heads[i], m.heads[j] = m.heads[j], m.heads[i] }
func (m *merger) Push(head any)      { m.heads = append(m.heads, head.(*runHead)) }

func (m *merger) Pop() any {
	last := m.heads[len(m.heads)-1]
	m.heads = m.heads[:len(m.heads)-1]
	return last
}

func (m *merger) next() ([]byte, error) {
	if len(m.heads) > 0 {
		head := m.heads[0]
		if item, err := head.rest(); err == nil {
			head.item, head.key = item, keyOf(item, head.key.order)
			heap.Fix(m, 0)
		} else if heap.Pop(m); !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	for order, items := range m.waiting {
		if item, err := items(); err == nil {
			heap.Push(m, &runHead{keyOf(item, order), item, items})
		} else if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	m.waiting = nil
	if len(m.heads) == 0 {
		return nil, io.EOF
	}
	return m.heads[0].item, nil
}
