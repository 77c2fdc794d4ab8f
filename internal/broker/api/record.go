package api

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// NumbersAsIDs lets a Record have a number for an id, as the rows of a database do. The id is its spelling.
var NumbersAsIDs = json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, id *string) error {
	if decoder.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	if key := decoder.StackPointer(); key != "/id" && key != "/channel" && key != "/declare_channel/id" {
		return errors.ErrUnsupported
	}
	number, err := decoder.ReadValue()
	*id = string(number)
	return err
}))
