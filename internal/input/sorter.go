package input

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

const (
	defaultSortMemory = 64 << 20
	// maxRuns is how many runs are merged at once, each through a buffer of its own.
	maxRuns = 64
)

// An Item is an event to be sorted.
type Item struct {
	Time  time.Time
	Seq   uint64
	Topic string
	Data  []byte
}

// A Sorter orders events by time, and those of one time as they were added.
// What does not fit its memory goes to a temporary file. Add everything, then
// call Next until io.EOF, then Close.
type Sorter struct {
	folder string
	memory int

	// The newest items: each is a header, a topic and data in held.
	held    []byte
	entries []sortKey
	spilled *runFile

	reading bool
	merge   merger
	topic   string
}

// An item's header holds seconds, nanoseconds, Seq and the lengths of Topic and Data.
const headerSize = 8 + 4 + 8 + 4 + 4

type sortKey struct {
	seconds int64
	nanos   uint32
	// order is an item's offset in held, or the number of its run.
	order int
}

const sortKeySize = 24

func keyOf(item []byte, order int) sortKey {
	return sortKey{int64(binary.LittleEndian.Uint64(item)), binary.LittleEndian.Uint32(item[8:]), order}
}

func (a sortKey) compare(b sortKey) int {
	if a.seconds != b.seconds {
		return cmp.Compare(a.seconds, b.seconds)
	}
	return cmp.Or(cmp.Compare(a.nanos, b.nanos), cmp.Compare(a.order, b.order))
}

func topicSize(item []byte) int { return int(binary.LittleEndian.Uint32(item[20:])) }

func itemSize(item []byte) int {
	return headerSize + topicSize(item) + int(binary.LittleEndian.Uint32(item[24:]))
}

// NewSorter returns a Sorter that holds about memory bytes of events, or 64 MiB
// for 0, and spills to a folder, or to the system's temporary one for "".
func NewSorter(folder string, memory int) *Sorter {
	return &Sorter{folder: folder, memory: cmp.Or(memory, defaultSortMemory)}
}

// Add copies an item in.
func (s *Sorter) Add(item Item) error {
	if s.reading {
		return errors.New("cannot add to a sorter that is being read")
	}
	start := len(s.held)
	s.held = binary.LittleEndian.AppendUint64(s.held, uint64(item.Time.Unix()))
	s.held = binary.LittleEndian.AppendUint32(s.held, uint32(item.Time.Nanosecond()))
	s.held = binary.LittleEndian.AppendUint64(s.held, item.Seq)
	s.held = binary.LittleEndian.AppendUint32(s.held, uint32(len(item.Topic)))
	s.held = binary.LittleEndian.AppendUint32(s.held, uint32(len(item.Data)))
	s.held = append(append(s.held, item.Topic...), item.Data...)
	s.entries = append(s.entries, keyOf(s.held[start:], start))
	if len(s.held)+len(s.entries)*sortKeySize < s.memory {
		return nil
	}
	return sortError(s.spill())
}

// Next returns the earliest item that is left, with its time in UTC, or io.EOF.
// Its Data is valid until the next call.
func (s *Sorter) Next() (Item, error) {
	if !s.reading {
		s.reading = true
		s.merge = merger{waiting: append(s.spilled.runs(), s.heldRun())}
	}
	item, err := s.merge.next()
	if err != nil {
		return Item{}, sortError(err)
	}
	key, dataStart := keyOf(item, 0), headerSize+topicSize(item)
	if topic := item[headerSize:dataStart]; s.topic != string(topic) {
		s.topic = string(topic)
	}
	at := time.Unix(key.seconds, int64(key.nanos)).UTC()
	return Item{Time: at, Seq: binary.LittleEndian.Uint64(item[12:]), Topic: s.topic, Data: item[dataStart:]}, nil
}

// Close removes the temporary file.
func (s *Sorter) Close() error {
	err := s.spilled.close()
	*s = Sorter{reading: true}
	return sortError(err)
}

func sortError(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("cannot sort in a temporary file (TMPDIR chooses its folder): %w", err)
}

// A run yields encoded items in order, each valid until the next, and then io.EOF.
type run func() ([]byte, error)

func (s *Sorter) heldRun() run {
	slices.SortFunc(s.entries, sortKey.compare)
	rest := s.entries
	return func() ([]byte, error) {
		if len(rest) == 0 {
			return nil, io.EOF
		}
		item := s.held[rest[0].order:]
		rest = rest[1:]
		return item[:itemSize(item)], nil
	}
}

func (s *Sorter) spill() error {
	if s.spilled == nil || len(s.spilled.ends) == maxRuns {
		fresh, err := newRunFile(s.folder)
		if err != nil {
			return err
		}
		full := s.spilled
		s.spilled = fresh
		if full != nil {
			merge := merger{waiting: full.runs()}
			if err := errors.Join(fresh.write(merge.next), full.close()); err != nil {
				return err
			}
		}
	}
	err := s.spilled.write(s.heldRun())
	s.held, s.entries = s.held[:0], s.entries[:0]
	return err
}
