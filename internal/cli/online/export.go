package online

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// Export prints the records that Plan reads, of all channels or of one. It prints only whole lines.
func (s *Server) Export(ctx context.Context, channel string) error {
	const flushAbove = 64 << 10
	body, err := s.open(ctx, call{method: http.MethodGet, path: "/v1/subscriptions", query: url.Values{"format": {"jsonl"}, "channel": {channel}}})
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }() // It is only read.
	records, onTerminal := bufio.NewReader(body), s.Terminal.Width() > 0
	for lines := []byte{}; ; {
		record, cut := records.ReadBytes('\n')
		if cut == nil {
			lines = appendLine(lines, bytes.TrimSuffix(record, []byte("\n")), onTerminal)
		}
		if len(lines) > flushAbove || cut != nil {
			if _, err := s.Terminal.Write(lines); err != nil {
				return err
			}
			lines = lines[:0]
		}
		if errors.Is(cut, io.EOF) && len(record) == 0 {
			return nil
		} else if cut != nil {
			return fmt.Errorf("the export is not whole: %w", cut)
		}
	}
}
