package transport

import (
	"errors"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/lang"
)

// Define makes the transport that a declaration names. It starts nothing yet.
func Define(declared *lang.Function, options ExecOptions) (d function.Definition, err error) {
	d = function.Definition{
		Arguments: len(declared.Parameters), Cost: declared.Cost, Timeout: declared.Timeout, Cache: declared.Cache, Limit: declared.Limit,
	}
	switch declared.Transport {
	case "http":
		d.Transport, err = HTTP(declared.Arguments[0])
	case "exec":
		d.Transport, err = Exec(declared.Arguments, options)
	default:
		err = errors.New("only a server can call a function over NATS; use http or exec here")
	}
	return d, err
}
