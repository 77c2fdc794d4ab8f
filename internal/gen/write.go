package gen

import (
	"bufio"
	"context"
	"io"
	"strings"
)

// AppendStatement appends the subscription as a line of a subscription file.
func (s Subscription) AppendStatement(dst []byte) []byte {
	return appendStatement(dst, "SUBSCRIBE "+s.ID+" ", s.Query)
}

// AppendStatement appends the term as a line of a subscription file.
func (t Term) AppendStatement(dst []byte) []byte {
	return appendStatement(dst, "TERM "+t.Name+" = ", t.Shape)
}

func appendStatement(dst []byte, head, body string) []byte {
	// A comment at its end would swallow the semicolon.
	if dst = append(append(dst, head...), body...); strings.Contains(body, "--") {
		dst = append(dst, '\n')
	}
	return append(dst, ";\n"...)
}

// WriteSubscriptions writes the terms and the subscriptions as statements.
func (s *Script) WriteSubscriptions(ctx context.Context, w io.Writer) error {
	var terms []byte
	for _, term := range s.Terms {
		terms = term.AppendStatement(terms)
	}
	if _, err := w.Write(terms); err != nil || !s.HasSubscriptions() {
		return err
	}
	return writeLines(ctx, w, s.NewSubscriptions(), s.Subscriptions.Count, Subscription.AppendStatement)
}

// WriteEvents writes the events of a script that has some, as JSON Lines.
func (s *Script) WriteEvents(ctx context.Context, w io.Writer) error {
	return writeLines(ctx, w, s.NewEvents(), s.Events.Count, func(event Event, line []byte) []byte {
		return append(append(line, event.Data...), '\n')
	})
}

// writeLines ends with a whole line, even where it fails to draw one.
func writeLines[T any](ctx context.Context, w io.Writer, stream *Stream[T], count int, appendLine func(T, []byte) []byte) (err error) {
	buffered := bufio.NewWriterSize(w, 64<<10)
	for err == nil && stream.Drawn() < count {
		var item T
		if item, err = stream.Next(); err == nil {
			_, err = buffered.Write(appendLine(item, buffered.AvailableBuffer()))
		}
		if err == nil {
			err = ctx.Err()
		}
	}
	if failure := buffered.Flush(); failure != nil {
		return failure
	}
	return err
}
