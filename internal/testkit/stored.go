package testkit

import (
	"encoding/hex"
	"reflect"
	"testing"

	"github.com/hark/hark/internal/wire"
)

// StoredAs holds a value to the bytes, in hexadecimal, that a release stores for it. Its fields should all
// differ, so that two cannot change places unseen, as they can in sample data where both are often 0.
func StoredAs[T any](t testing.TB, want string, value T, encode func(*T, *wire.Encoder), decode func(*wire.Decoder) T) {
	t.Helper()
	var e wire.Encoder
	if encode(&value, &e); hex.EncodeToString(e.Data) != want {
		t.Errorf("a %T is stored as %x, and not as %s; that needs a new format", value, e.Data, want)
		return
	}
	d := wire.Decoder{Data: e.Data}
	if got := decode(&d); d.Err != nil || !reflect.DeepEqual(got, value) {
		t.Errorf("%+v is read as %+v, %v", value, got, d.Err)
	}
}
