package input

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"

	"github.com/hark/hark/internal/event"
)

// An outcome is all that a user would see of a file.
type outcome struct {
	Events []string
	Lines  []int
	// Messages are "line: cause", with "warning " or "fatal " before those that are.
	Messages []string
}

// readAll checks each event as the engine would.
func readAll(source io.Reader, options Options) outcome {
	var o outcome
	options.Warn = func(line int, message string) {
		o.Messages = append(o.Messages, fmt.Sprintf("warning %d: %s", line, message))
	}
	for reader := NewReader(source, options); ; {
		record, err := reader.Next()
		var bad *LineError
		switch {
		case errors.As(err, &bad):
			o.Messages = append(o.Messages, fmt.Sprintf("%d: %s", bad.Line, bad.Cause))
		case errors.Is(err, io.EOF):
			return o
		case err != nil:
			o.Messages = append(o.Messages, "fatal "+err.Error())
			return o
		case event.Validate(record.Data) != nil:
			o.Messages = append(o.Messages, fmt.Sprintf("%d: unchecked: %v", record.Line, event.Validate(record.Data)))
		default:
			o.Events, o.Lines = append(o.Events, string(record.Data)), append(o.Lines, record.Line)
		}
	}
}

type example struct {
	name, file string
	options    Options
	// events are joined by spaces. Each of messages is a start and a part of one,
	// joined by an ellipsis.
	events   string
	lines    []int
	messages []string
}

// check reads each file whole, and in the smallest pieces.
func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			e.options.Complete = true
			e.verify(t, readAll(strings.NewReader(e.file), e.options))
			if len(e.file) < readSize {
				e.verify(t, readAll(iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(e.file))), e.options))
			}
		})
	}
}

func (e example) verify(t *testing.T, got outcome) {
	t.Helper()
	if events := strings.Join(got.Events, " "); events != e.events {
		t.Errorf("events:\n got %.500s\nwant %.500s", events, e.events)
	}
	if e.lines != nil && !cmp.Equal(got.Lines, e.lines) {
		t.Errorf("lines: got %v, want %v", got.Lines, e.lines)
	}
	fits := len(got.Messages) == len(e.messages)
	for i := 0; fits && i < len(e.messages); i++ {
		start, part, _ := strings.Cut(e.messages[i], "…")
		fits = strings.HasPrefix(got.Messages[i], start) && strings.Contains(got.Messages[i], part)
	}
	if !fits {
		t.Errorf("messages:\n got %.200q\nwant %q", got.Messages[:min(len(got.Messages), 10)], e.messages)
	}
}

func says(messages ...string) []string { return messages }

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return packed.String()
}

func encoded(charset encoding.Encoding, text string) string {
	result, err := charset.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return result
}

func TestEncodings(t *testing.T) {
	var examples []example
	for kind, text := range map[string]string{"table": "née,n\r\n€ “é”,1\r\n", "json": `{"née":"€ “é”","n":1}` + "\r\n"} {
		for name, file := range map[string]string{
			"mark":           byteOrderMark + text,
			"two marks":      byteOrderMark + byteOrderMark + text,
			"utf-16le":       encoded(utf16LE, "\ufeff"+text),
			"utf-16be":       encoded(utf16BE, "\ufeff"+text),
			"bare utf-16le":  encoded(utf16LE, text),
			"bare utf-16be":  encoded(utf16BE, text),
			"utf-32":         encoded(encodingMarks[1].charset, "\ufeff"+text),
			"gzipped utf-16": gzipped(encoded(utf16LE, "\ufeff"+text)),
			"gzipped twice":  gzipped(gzipped(text)),
			"gzip members":   gzipped(text[:5]) + gzipped(text[5:]),
		} {
			examples = append(examples, example{name: kind + " " + name, file: file, events: `{"née":"€ “é”","n":1}`})
			if got, err := DecodeText([]byte(file)); err != nil || got != strings.ReplaceAll(text, "\r", "") {
				t.Errorf("DecodeText of %s %s: %q, %v", kind, name, got, err)
			}
		}
	}
	cut := gzipped("a,b\n1,2\n3,4567")
	check(t, append(examples, []example{
		{name: "windows-1252", file: encoded(charmap.Windows1252, "née;n\n„Fuß“;1\u00a0234,5 €\n"), events: `{"née":"„Fuß“","n":1234.5}`, messages: says("warning 1…--encoding")},
		{name: "a stray byte", file: "a\nПривет\xe9\n", events: `{"a":"Приветé"}`, messages: says("warning 2…--encoding")},
		{name: "stated", file: encoded(japanese.ShiftJIS, "a,b\n表,1\n"), options: Options{Encoding: Encoding{japanese.ShiftJIS}}, events: `{"a":"表","b":1}`},
		{name: "stated wrongly", file: "a,b\n\xe9,1\n", options: Options{Encoding: Encoding{encodingMarks[0].charset}}, messages: says("2:…not UTF-8")},
		{name: "utf-16 that starts in cyrillic", file: encoded(utf16LE, "имя,n\nя,1\n"), events: `{"имя":"я","n":1}`},
		{name: "json is utf-8", file: "{\"a\":\"\xe9\"}\n{}", events: "{}", messages: says("1:…not UTF-8")},
		{name: "cut gzip", file: cut[:len(cut)-8], events: `{"a":1,"b":2}`, messages: says("fatal…cut short")},
		{name: "workbook", file: "PK\x03\x04\x14\x00", messages: says("fatal…save the sheet as CSV")},
		{name: "binary", file: "\x7fELF\x02\x01\x01\x03\x00\x00\n\x05", messages: says("fatal…not text")},
		{name: "empty"},
		{name: "blank", file: " \r\n\n"},
	}...))
}

func TestDecodeTextRepairs(t *testing.T) {
	got, err := DecodeText([]byte("a = '\x80\xe9'\rb\r\n\r\nc"))
	if want := "a = '€é'\nb\n\nc"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestFlagValues(t *testing.T) {
	format, _ := ParseFormat("JSONL")
	decimal, _ := ParseDecimal("comma")
	order, _ := ParseDateOrder("mdy")
	delimiter, _ := ParseDelimiter(`\t`)
	if format != JSON || decimal != DecimalComma || order != MonthFirst || delimiter != '\t' {
		t.Errorf("got %v, %v, %v, %q", format, decimal, order, delimiter)
	}
	for _, name := range []string{"UTF8", "utf16le", "latin-1", "cp1252", "Shift_JIS"} {
		if got, err := ParseEncoding(name); err != nil || got.charset == nil {
			t.Errorf("encoding %s: %v", name, err)
		}
	}
	_, e1 := ParseFormat("xml")
	_, e2 := ParseDecimal("x")
	_, e3 := ParseDateOrder("x")
	_, e4 := ParseDelimiter(`"`)
	_, e5 := ParseEncoding("x")
	if e1 == nil || e2 == nil || e3 == nil || e4 == nil || e5 == nil {
		t.Errorf("wrong values were accepted: %v", []error{e1, e2, e3, e4, e5})
	}
}

// In a bubble, a Next that waits for more than was written is a deadlock.
func TestLiveSources(t *testing.T) {
	for name, c := range map[string]struct {
		writes, want []string
		wait         time.Duration
	}{
		"lines":       {[]string{`{"a":1}` + "\n", "{}", "\r" + `{"a":3}` + "\r"}, []string{`{"a":1}`, `{}`, `{"a":3}`}, 0},
		"array":       {[]string{`[{"a":1}`, `,{"a":2}`}, []string{`{"a":1}`, `{"a":2}`}, 0},
		"features":    {[]string{`{"features":[{"type":"Feature"}`}, []string{`{"type":"Feature"}`}, 0},
		"broken":      {[]string{"{\"a\":\"x\n", "{}\n", "{\"a\":1,\n{}\n", ""}, []string{"", "{}", "", "{}"}, 0},
		"after junk":  {[]string{"starting\n{\"a\":1}\n", ""}, []string{"", `{"a":1}`}, 0},
		"table":       {[]string{"a,b\r\n1,2\r", "\nNA,x\r\n"}, []string{`{"a":1,"b":2}`, `{"b":"x"}`}, patience},
		"late values": {[]string{"a;b\n1;\n", "2;1,5\n"}, []string{`{"a":1}`, `{"a":2,"b":1.5}`}, patience},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				source, sink := io.Pipe()
				defer func() { _ = sink.Close() }()
				reader, start := NewReader(source, Options{}), time.Now()
				for i, text := range c.writes {
					if text != "" {
						go func() { _, _ = io.WriteString(sink, text) }()
					}
					if record, err := reader.Next(); string(record.Data) != c.want[i] || (err != nil) != (c.want[i] == "") {
						t.Fatalf("record %d: got %s, %v; want %s", i, record.Data, err, c.want[i])
					}
				}
				if waited := time.Since(start); waited != c.wait {
					t.Errorf("waited %v, want %v", waited, c.wait)
				}
			})
		})
	}
}

func TestTitleOnSlowPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, sink := io.Pipe()
		go func() {
			for _, line := range []string{"Report\n", "for May\n", "a;b\n", "1;2\n", "3;4,5\n"} {
				_, _ = io.WriteString(sink, line)
				time.Sleep(time.Minute)
			}
			_ = sink.Close()
		}()
		example{events: `{"a":1,"b":2} {"a":3,"b":4.5}`, messages: says("warning 3…Report")}.verify(t, readAll(source, Options{}))
	})
}

// repeated is a source of any length that takes no memory.
type repeated struct {
	text string
	at   int
}

func (r *repeated) Read(into []byte) (int, error) {
	for n := 0; n < len(into); {
		copied := copy(into[n:], r.text[r.at:])
		n, r.at = n+copied, (r.at+copied)%len(r.text)
	}
	return len(into), nil
}

func TestMemoryDoesNotGrow(t *testing.T) {
	for name, parts := range map[string][2]string{
		"lines":    {"", `{"a":{"b":1}}` + "\r\n"},
		"pretty":   {"", "{\n \"a\": 1\n}\n"},
		"array":    {"[", `{"a":1},`},
		"features": {`{"features":[`, `{"id":1,"type":"Feature"},`},
		"table":    {"a;b;c;d;e;f\n", "1;x;\"y\"\"\";1.234,5 €;31 Jan 2024 9:05 PM;31/01/2024\nNA;é;-x;2;2024-01-01;\n"},
	} {
		reader := NewReader(io.MultiReader(strings.NewReader(parts[0]), &repeated{text: parts[1]}), Options{Complete: true})
		read := func() uint64 {
			for range 30_000 {
				if _, err := reader.Next(); err != nil {
					t.Fatal(name, err)
				}
			}
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			return stats.Mallocs
		}
		if before := read(); read()-before > 100 {
			t.Errorf("%s: records allocate", name)
		}
		if size := cap(bufferOf(reader).storage); size > 1<<20 {
			t.Errorf("%s: the buffer has %d bytes", name, size)
		}
	}
}

func bufferOf(reader *Reader) *buffer {
	if table, ok := reader.records.(*tableReader); ok {
		return table.rows.in
	}
	return reader.records.(*jsonReader).in
}

func TestEndlessRecordsAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":"`, "x", "4 MiB"},
		{`{"a":`, "[", "256 levels"},
		{`[{"a":[`, "1,\n", "4 MiB"},
		{"{", " ", "4 MiB"},
		{"a,b\n1,", "x", "4 MiB"},
		{"a,b\n1,\"", "x\n", "4 MiB"},
		{"", "x", "4 MiB"},
	} {
		_, err := NewReader(io.MultiReader(strings.NewReader(c[0]), &repeated{text: strings.Repeat(c[1], 512)}), Options{Complete: true}).Next()
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q and endless %q: got %v", c[0], c[1], err)
		}
	}
}

func TestSourceErrorEndsTheFile(t *testing.T) {
	for _, text := range []string{"{\"a\":1}\n{\"a\":", `[{"a":1},`, "a\n1\n23"} {
		source := io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("disk fault")))
		example{events: `{"a":1}`, messages: says("fatal disk fault")}.verify(t, readAll(source, Options{}))
	}
}

func FuzzReader(f *testing.F) {
	for _, e := range append(append(jsonExamples(), layoutExamples()...), cellExamples()...) {
		if len(e.file) < 1000 {
			f.Add([]byte(e.file), uint8(0))
		}
	}
	f.Fuzz(func(t *testing.T, file []byte, choice uint8) {
		options := Options{Complete: true, Format: Format(choice & 3), Decimal: Decimal(choice >> 2 & 3 % 3), DateOrder: DateOrder(choice >> 4 & 3 % 3)}
		if choice&64 != 0 {
			options.Fields, options.DateFields = []string{"a", "A", "b"}, []string{"b"}
		}
		whole := readAll(bytes.NewReader(file), options)
		pieces := readAll(iotest.OneByteReader(bytes.NewReader(file)), options)
		if !cmp.Equal(whole.Events, pieces.Events) || !cmp.Equal(whole.Lines, pieces.Lines) || len(whole.Messages) != len(pieces.Messages) {
			t.Fatalf("the size of reads matters:\n%s", cmp.Diff(whole, pieces))
		}
		for _, data := range whole.Events {
			if strings.ContainsAny(data, "\r\n") {
				t.Fatalf("%q has a line break", data)
			}
		}
		if options.Format >= CSV && strings.Contains(strings.Join(whole.Messages, ""), ": unchecked: ") {
			t.Fatalf("a row became invalid JSON: %q", whole.Messages)
		}
	})
}
