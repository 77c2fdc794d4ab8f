package ledger

import (
	"testing"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/wire"
)

func TestEachFieldOfACursorKeepsItsStoredPlace(t *testing.T) {
	cursors := map[Source]Cursor{{Site: "s", Log: 1}: {Mark: Mark{Epoch: 2, Step: 3, Seq: 4, Stream: 5, Parcel: 6}, Events: 7, Gaps: 8}}
	testkit.StoredAs(t, "0101730102030405060708", cursors, func(all *map[Source]Cursor, e *wire.Encoder) { encodeCursors(e, *all) }, decodeCursors)
}
