package peer

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

const (
	// MinKey and MaxKey bound a key's length in bytes. Whoever can start a
	// handshake can test guesses at leisure, so a key must be long and random.
	MinKey = 32
	MaxKey = 1024

	keyAdvice = "make one with: head -c 32 /dev/urandom | base64"
)

// ReadKey returns the key in a file: its bytes, without white space around them.
func ReadKey(file string) ([]byte, error) {
	content, err := readStart(file, 2*MaxKey)
	if err != nil {
		return nil, fmt.Errorf("cannot read the sites' key: %w; %s", err, keyAdvice)
	}
	key := content
	if len(content) < 2*MaxKey {
		key = bytes.TrimSpace(content)
	}
	if err := checkKey(key); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return key, nil
}

func readStart(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

func checkKey(key []byte) error {
	switch {
	case len(key) < MinKey:
		return fmt.Errorf("the sites' key has %d bytes, and needs at least %d; %s", len(key), MinKey, keyAdvice)
	case len(key) > MaxKey:
		return fmt.Errorf("the sites' key has more than %d bytes; %s", MaxKey, keyAdvice)
	}
	return nil
}
