package link

import (
	"bytes"
	"encoding/binary"
)

// A symbol holds pieces of messages. Each starts with a number: twice its
// length, plus one if the message goes on in the next piece.
const (
	maxPieceHeader = 2
	maxPiece       = maxSymbol - lengthSize - maxPieceHeader
	// queueEntrySize is charged for each waiting message, so that empty ones
	// cannot pile up without bound.
	queueEntrySize = 24
)

// A queue holds messages until they are cut into symbols. That happens at the
// last moment, so small messages share a symbol whenever they had to wait.
type queue struct {
	messages [][]byte
	bytes    int
}

func (q *queue) empty() bool { return len(q.messages) == 0 }

// push looks only at what waits already, lest small messages starve a large one.
func (q *queue) push(message []byte) error {
	if len(message) > MaxMessage {
		return ErrTooLarge
	}
	if q.bytes+queueEntrySize*len(q.messages) >= MaxQueue {
		return ErrFull
	}
	q.messages = append(q.messages, bytes.Clone(message))
	q.bytes += len(message)
	return nil
}

// cut returns the next symbol, or nil if none fits in room bytes. It splits
// only messages that no symbol could hold, so that symbols of like messages
// are alike in length, and repairs no longer than they.
func (q *queue) cut(room int) []byte {
	var scratch [maxSymbol]byte
	symbol := scratch[:lengthSize]
	for !q.empty() {
		piece, more := q.messages[0], uint64(0)
		if len(piece) > maxPiece {
			piece, more = piece[:maxPiece], 1
		}
		if len(symbol)+maxPieceHeader+len(piece) > min(room, maxSymbol) {
			break
		}
		symbol = append(binary.AppendUvarint(symbol, uint64(len(piece))<<1|more), piece...)
		q.bytes -= len(piece)
		if q.messages[0] = q.messages[0][len(piece):]; more == 0 {
			q.messages = dropFirst(q.messages, 1)
		}
	}
	if len(symbol) == lengthSize {
		return nil
	}
	binary.BigEndian.PutUint16(symbol, uint16(len(symbol)-lengthSize))
	return bytes.Clone(symbol)
}

// An assembler joins the pieces in symbols into messages.
type assembler struct {
	unread  []byte // the rest of the current symbol
	partial []byte
}

// next returns a message if one ends in the unread bytes.
func (a *assembler) next() (message []byte, ok bool, err error) {
	for len(a.unread) > 0 {
		header, size := binary.Uvarint(a.unread)
		length, more := header>>1, header&1 == 1
		if size <= 0 || length > uint64(min(len(a.unread)-size, MaxMessage-len(a.partial))) {
			return nil, false, ErrMalformed
		}
		piece := a.unread[size:][:length]
		a.unread = a.unread[size+len(piece):]
		if a.partial = append(a.partial, piece...); !more {
			message, a.partial = a.partial, nil
			return message, true, nil
		}
	}
	return nil, false, nil
}

// dropFirst also lets go of what the dropped items point to.
func dropFirst[T any](items []T, count int) []T {
	clear(items[:count])
	return items[count:]
}
