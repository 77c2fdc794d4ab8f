package function

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Go returns a transport that calls f and marshals its result. The arguments
// are f's to keep. An error or a panic fails the attempt. If f outlasts its
// context, the caller goes on, and f keeps its slot of the limit until it returns.
func Go(f func(ctx context.Context, args []json.RawMessage) (any, error)) Transport {
	return native(f)
}

type native func(ctx context.Context, args []json.RawMessage) (any, error)

func (f native) Call(ctx context.Context, request []byte) ([]byte, error) {
	args, err := argumentsOf(request)
	if err != nil {
		return nil, BadReply{fmt.Errorf("the arguments are not a JSON array: %w", err)}
	}
	result, err := f(ctx, args)
	if err != nil {
		return nil, BadReply{err}
	}
	reply := bytes.NewBuffer(append(make([]byte, 0, 32), `{"result":`...))
	encoder := json.NewEncoder(reply)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return nil, BadReply{fmt.Errorf("the result cannot be JSON: %w", err)}
	}
	return append(reply.Bytes(), '}'), nil
}

func (native) Close() error { return nil }

// argumentsOf returns copies, as a retry sends the same request again.
func argumentsOf(request []byte) (args []json.RawMessage, err error) {
	d := decoderOf(bytes.TrimPrefix(request, []byte(requestStart)))
	defer d.free()
	if token, err := d.ReadToken(); err != nil || token.Kind() != '[' {
		return nil, errors.New("they do not start with [")
	}
	for d.PeekKind() != ']' {
		value, err := d.ReadValue()
		if err != nil {
			return nil, err
		}
		args = append(args, bytes.Clone(value))
	}
	return args, nil
}
