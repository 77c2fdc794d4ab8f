package interest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/wire"
)

// An update is read and checked whole before any of it takes effect.
type update struct {
	version Version
	isWhole bool
	// entries says of some whether they are there afterwards.
	entries map[string]bool
	// tables are all that there will be, and rows what each of them gains.
	tables []*table
	rows   map[*table]*rows
}

// Apply takes a message of Tracker.Update, and keeps no reference to it. The update takes effect with its last
// message, and Version then moves. After an error the summary is as it was. NextDue may have changed.
func (s *Selector) Apply(message []byte) error {
	data, complete, err := s.assembly.add(message)
	if !complete {
		return err
	}
	u, err := s.decode(&wire.Decoder{Data: data})
	if err == nil {
		err = s.changeEntries(u.entries)
	}
	if err != nil {
		return err
	}
	if s.version = u.version; u.isWhole {
		s.sieve = newSieve()
	}
	for _, t := range u.tables[len(s.sieve.tables):] {
		s.sieve.add(t)
	}
	for t, more := range u.rows {
		t.add(*more)
	}
	return nil
}

func (s *Selector) decode(d *wire.Decoder) (*update, error) {
	from := DecodeVersion(d)
	u := &update{version: DecodeVersion(d), isWhole: from == Version{}, entries: make(map[string]bool), rows: make(map[*table]*rows)}
	switch {
	case !d.Check(u.version.Series != 0):
	case u.isWhole:
		for encoded := range s.entries {
			u.entries[encoded] = false
		}
	case from.Series != s.version.Series || from.Length != s.version.Length:
		return nil, ErrOutOfStep
	default:
		u.tables = slices.Clone(s.sieve.tables)
	}
	rowBytes := 0
	for len(d.Data) > 0 {
		switch kind := d.Uint(); kind {
		case addEntry, dropEntry:
			u.entries[d.Text()] = kind == addEntry
			d.Check(len(u.entries) <= mostMentioned)
		case addTable:
			u.tables = append(u.tables, decodeTable(d))
			d.Check(len(u.tables) <= maxTables)
		default:
			if number := d.Uint(); d.Check(kind == addRows && number < uint64(len(u.tables))) {
				t := u.tables[number]
				if u.rows[t] == nil {
					u.rows[t] = new(rows)
				}
				more := t.decodeRows(d)
				u.rows[t].extend(more)
				rowBytes += len(more.hashes) * t.rowBytes()
			}
		}
	}
	for _, t := range u.tables {
		rowBytes += t.bytes()
	}
	d.Check(rowBytes <= standardLimits.rowBytes)
	return u, d.Err
}

// mostMentioned is more than the entries of two summaries, or of the changes that a Tracker keeps.
const mostMentioned = 2 * keptChanges / 8

// changeEntries changes all or none.
func (s *Selector) changeEntries(wanted map[string]bool) error {
	maps.DeleteFunc(wanted, func(encoded string, isWanted bool) bool { return isWanted == (s.entries[encoded] != nil) })
	after := size{len(s.entries), s.entryBytes}
	for encoded, isWanted := range wanted {
		if isWanted {
			after = size{after.count + 1, after.bytes + len(encoded)}
		} else {
			after = size{after.count - 1, after.bytes - len(encoded)}
		}
	}
	var room size
	for _, share := range standardLimits.entries {
		room = size{room.count + share.count, room.bytes + share.bytes}
	}
	if after.count > room.count || after.bytes > room.bytes {
		return fmt.Errorf("the summary has over %d queries or %d KiB of them", room.count, room.bytes>>10)
	}
	var added []string
	for _, encoded := range slices.Sorted(maps.Keys(wanted)) {
		if !wanted[encoded] {
			continue
		}
		if err := s.put(encoded); err != nil {
			for _, undone := range added {
				s.drop(undone)
			}
			return fmt.Errorf("a query of the summary: %w", err)
		}
		added = append(added, encoded)
	}
	for encoded, isWanted := range wanted {
		if !isWanted {
			s.drop(encoded)
		}
	}
	s.entryBytes = after.bytes
	return nil
}

// A filed is an entry in a Selector's index. Its handle is 0 unless it has a contest.
type filed struct {
	id     string
	handle uint32
}

func (s *Selector) put(encoded string) error {
	n, err := decodeEntry(encoded)
	if err != nil {
		return err
	}
	query, err := n.parse()
	if err == nil {
		err = n.resolve(query)
	}
	if err != nil {
		return err
	}
	s.serial++
	f := &filed{id: strconv.FormatUint(s.serial, 36)}
	// Twice the cap, as new contests come before old ones go.
	if n.isRanked() && catalog.CanTravel(query) && len(s.contests) < 2*catalog.MaxTravellers {
		for f.handle = 1; s.contests[f.handle] != nil; {
			f.handle++
		}
		query.Repeats = nil
	} else {
		query = filterOf(query)
	}
	return s.file(encoded, f, n, query)
}

func (s *Selector) file(encoded string, f *filed, n *entry, query *lang.Query) error {
	stored, err := s.index.Put(f.id, "", query, index.Role{Handle: f.handle})
	if err != nil {
		return err
	}
	if s.entries[encoded] = f; f.handle != 0 {
		s.contests[f.handle] = newContest(query.Ranking, stored.Parts, n.since)
	}
	return nil
}

func (s *Selector) drop(encoded string) {
	f := s.entries[encoded]
	s.index.Delete(f.id)
	if delete(s.entries, encoded); f.handle != 0 {
		// The home's window may live on, under another entry that knows nothing of these events.
		s.promote(s.contests[f.handle].band.Entries())
		delete(s.contests, f.handle)
	}
}
