// Package frame streams state too large to encode at once, as frames that each have their length in front.
package frame

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/hark/hark/internal/wire"
)

// A Writer encodes one frame at a time.
type Writer struct {
	wire.Encoder
	to     io.Writer
	length []byte
	err    error
}

// NewWriter returns a Writer to a destination that should be buffered.
func NewWriter(to io.Writer) *Writer { return &Writer{to: to} }

// End writes out what was encoded since the last End. After a failure it only returns that.
func (w *Writer) End() error {
	w.length = binary.AppendUvarint(w.length[:0], uint64(len(w.Data)))
	for _, part := range [][]byte{w.length, w.Data} {
		if w.err == nil {
			_, w.err = w.to.Write(part)
		}
	}
	w.Data = w.Data[:0]
	return w.err
}

// A Reader decodes one frame at a time. It reads nothing past that.
type Reader struct {
	wire.Decoder
	from   *bufio.Reader
	buffer bytes.Buffer
}

// NewReader returns a Reader that stands before the first frame.
func NewReader(from *bufio.Reader) *Reader { return &Reader{from: from} }

// Next moves to a frame that must be there, and reuses the memory of the last. If it returns false, Err says why.
func (r *Reader) Next() bool {
	if r.Err != nil {
		return false
	}
	r.buffer.Reset()
	length, err := binary.ReadUvarint(r.from)
	if err == nil {
		_, err = io.CopyN(&r.buffer, r.from, int64(min(length, math.MaxInt64)))
	}
	if r.Data = r.buffer.Bytes(); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		r.Data, r.Err = nil, wire.ErrDamaged
	} else if err != nil {
		r.Data, r.Err = nil, fmt.Errorf("reading stored state: %w", err)
	}
	return r.Err == nil
}
