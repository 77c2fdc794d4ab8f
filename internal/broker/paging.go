package broker

import (
	"iter"

	"github.com/hark/hark/internal/broker/refusal"
)

// The sizes of a page.
const (
	DefaultLimit = 100
	MaxLimit     = 10_000
	// maxPageBytes ends a page early, after the item that passes it.
	maxPageBytes = 16 << 20
)

// Paging picks a part of a list, which is in the order of its ids or names.
type Paging struct {
	// After is the Next of the page before, or "".
	After string
	// Limit is at most MaxLimit. 0 is DefaultLimit.
	Limit int
}

// A Page is a part of a list. It may be shorter than the limit where its items are large.
type Page[T any] struct {
	Items []T
	// Next is "" on the last page.
	Next string
}

func checkLimit(limit int) (int, error) {
	switch {
	case limit == 0:
		return DefaultLimit, nil
	case limit < 0 || limit > MaxLimit:
		return 0, refusal.New(ErrInvalid, "a limit is from 1 to %d", MaxLimit)
	}
	return limit, nil
}

// pageOf takes a page from items. Describe gives an item's key, and the bytes of it that may be many.
func pageOf[T any](items iter.Seq[T], limit int, describe func(T) (key string, bytes int)) (page Page[T], err error) {
	if limit, err = checkLimit(limit); err != nil {
		return page, err
	}
	last, total := "", 0
	for item := range items {
		if len(page.Items) == limit || total > maxPageBytes {
			page.Next = last
			break
		}
		key, bytes := describe(item)
		page.Items, last, total = append(page.Items, item), key, total+bytes
	}
	return page, nil
}
