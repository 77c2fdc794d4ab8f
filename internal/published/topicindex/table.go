package topicindex

import "slices"

// idSet is sorted. Ids tend to come in rising order, which makes add an append.
type idSet []uint32

func (s *idSet) add(id uint32) {
	if at, found := slices.BinarySearch(*s, id); !found {
		*s = slices.Insert(*s, at, id)
	}
}

func (s *idSet) remove(id uint32) {
	if at, found := slices.BinarySearch(*s, id); found {
		*s = slices.Delete(*s, at, at+1)
	}
}

// table gives each distinct pattern a row. Rows keep their numbers and are reused once free, so
// that an array or a bitmap by row number stays dense.
type table struct {
	rows    []row
	numbers map[string]uint32
	free    []uint32
}

type row struct {
	pattern string
	ids     idSet
}

// add returns the pattern's row number, and whether the pattern is new.
func (t *table) add(pattern string, id uint32) (number uint32, created bool) {
	number, found := t.numbers[pattern]
	if !found {
		number = t.freeRow()
		t.rows[number].pattern = pattern
		if t.numbers == nil {
			t.numbers = map[string]uint32{}
		}
		t.numbers[pattern] = number
	}
	t.rows[number].ids.add(id)
	return number, !found
}

func (t *table) freeRow() uint32 {
	if last := len(t.free) - 1; last >= 0 {
		number := t.free[last]
		t.free = t.free[:last]
		return number
	}
	t.rows = append(t.rows, row{})
	return uint32(len(t.rows) - 1)
}

// remove returns the pattern's row number, and whether id was the last one in it.
func (t *table) remove(pattern string, id uint32) (number uint32, freed bool) {
	number, found := t.numbers[pattern]
	if !found {
		return 0, false
	}
	if t.rows[number].ids.remove(id); len(t.rows[number].ids) > 0 {
		return number, false
	}
	t.rows[number] = row{}
	delete(t.numbers, pattern)
	t.free = append(t.free, number)
	return number, true
}
