package input

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/testkit/corpus"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func unpacked(t testing.TB, name string) []byte {
	packed := must(os.ReadFile(corpus.Path(t, name)))
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))
}

func suite(t *testing.T, folder, pattern string, size int) []string {
	paths := must(filepath.Glob(filepath.Join(corpus.Path(t, folder), pattern)))
	if len(paths) != size {
		t.Fatalf("%s has %d cases, want %d", folder, len(paths), size)
	}
	return paths
}

func decoded[T any](data string) T {
	var result T
	decoder := json.NewDecoder(strings.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&result)
	return must(result, err)
}

func TestCSVSpectrum(t *testing.T) {
	for _, path := range suite(t, "conformance/csv_spectrum", "*.csv", 11) {
		got := readAll(bytes.NewReader(must(os.ReadFile(path))), Options{})
		want := decoded[[]map[string]string](string(must(os.ReadFile(strings.TrimSuffix(path, "csv") + "json"))))
		if len(got.Events) != len(want) {
			t.Fatalf("%s: %v", path, got)
		}
		for i, row := range want {
			object := decoded[map[string]any](got.Events[i])
			for name, cell := range row {
				if value, present := object[name]; present != (cell != "") || present && fmt.Sprint(value) != cell {
					t.Errorf("%s: got %s, want %q", path, got.Events[i], row)
				}
			}
		}
	}
}

func TestJSONAccept(t *testing.T) {
	for _, path := range suite(t, "conformance/json_accept", "*.json", 95) {
		object := `{"v":` + string(must(os.ReadFile(path))) + "}"
		got := readAll(strings.NewReader("["+object+"]"+strings.Repeat("\n"+object, 3)), Options{})
		if len(got.Events) != 4 || got.Messages != nil {
			t.Errorf("%s: %q", path, got.Messages)
		}
		for _, data := range got.Events {
			if !cmp.Equal(decoded[any](data), decoded[any](object)) {
				t.Errorf("%s: got %s", path, data)
			}
		}
	}
}

var publicTables = []string{"king_county_sales.csv.gz", "nyc_airbnb_2019.csv.gz", "beijing_air_12_sites.csv.gz"}

func TestPublicTablesAgreeWithEncodingCSV(t *testing.T) {
	for _, name := range publicTables {
		file := unpacked(t, name)
		plain, reader := csv.NewReader(bytes.NewReader(file)), NewReader(bytes.NewReader(file), Options{})
		header := must(plain.Read())
		for count := range 20_000 {
			row, record := must(plain.Read()), must(reader.Next())
			if line, _ := plain.FieldPos(0); line != record.Line {
				t.Fatalf("%s: got line %d, want %d", name, record.Line, line)
			}
			if count%5 > 0 {
				continue
			}
			object := decoded[map[string]any](string(record.Data))
			for i, cell := range row {
				value, present := object[header[i]]
				if cell = strings.Trim(cell, padding); present && fmt.Sprint(value) != cell || !present && cell != "" && cell != "NA" {
					t.Fatalf("%s:%d: got %s, want %q", name, record.Line, record.Data, row)
				}
			}
		}
	}
}

// BenchmarkRead reads each table, and its events as JSON Lines. The third case is
// the check of an event's syntax, which matching adds to both.
func BenchmarkRead(b *testing.B) {
	for _, name := range publicTables {
		table := unpacked(b, name)
		events := readAll(bytes.NewReader(table), Options{}).Events
		lines := []byte(strings.Join(events, "\n"))
		measure := func(kind string, work func()) {
			b.Run(name+"/"+kind, func(b *testing.B) {
				for b.Loop() {
					work()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(events)), "ns/event")
			})
		}
		read := func(file []byte) {
			reader := NewReader(bytes.NewReader(file), Options{})
			for range events {
				must(reader.Next())
			}
		}
		measure("csv", func() { read(table) })
		measure("jsonl", func() { read(lines) })
		measure("syntax", func() {
			for line := range bytes.Lines(lines) {
				must(0, event.Validate(line))
			}
		})
	}
}
