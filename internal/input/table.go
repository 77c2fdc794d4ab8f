package input

import (
	"encoding/csv"
	"encoding/json"
	"errors"
)

var errJSONBelow = errors.New("JSON follows the first lines")

type tableReader struct {
	rows   *csv.Reader
	header []string
}

func (b *buffer) Read(into []byte) (int, error) {
	if !b.has(1) {
		return 0, b.err
	}
	n := copy(into, b.data)
	b.consume(n)
	return n, nil
}

func newTableReader(in *buffer, _ Options) *tableReader { return &tableReader{rows: csv.NewReader(in)} }

func (t *tableReader) open() (err error) {
	t.header, err = t.rows.Read()
	return err
}

func (t *tableReader) next() (Record, error) {
	cells, err := t.rows.Read()
	if err != nil {
		return Record{}, err
	}
	object := map[string]any{}
	for i, cell := range cells {
		if cell != "" && (isDigit(cell[0]) || cell[0] == '-') && json.Valid([]byte(cell)) {
			object[t.header[i]] = json.RawMessage(cell)
		} else if cell != "" {
			object[t.header[i]] = cell
		}
	}
	line, _ := t.rows.FieldPos(0)
	data, err := json.Marshal(object)
	return Record{data, line}, err
}
