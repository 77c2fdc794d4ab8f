package transport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/costly/function"
)

// The limits of what one function's children may say on standard error.
const (
	maxLogLineBytes   = 1000
	logLinesPerPeriod = 200
	logPeriod         = 10 * time.Second
)

// An errorLog passes on the standard error of all of a function's children.
type errorLog struct {
	write func(line string)

	mutex      sync.Mutex
	periodEnds time.Time
	lines      int // In this period.
}

// copy reads source to its end, and keeps its latest line in last.
func (l *errorLog) copy(source io.Reader, last *atomic.Pointer[string]) {
	reader := bufio.NewReaderSize(source, 2*maxLogLineBytes)
	for {
		start, err := reader.ReadSlice('\n')
		line := function.Printable(string(bytes.TrimRight(start, " \r\n")), maxLogLineBytes)
		if line != "" {
			last.Store(&line)
			l.pass(line)
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if err != nil {
			return
		}
	}
}

func (l *errorLog) pass(line string) {
	if l.write == nil {
		return
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if time.Until(l.periodEnds) <= 0 {
		l.periodEnds, l.lines = time.Now().Add(logPeriod), 0
	}
	switch l.lines++; {
	case l.lines <= logLinesPerPeriod:
		l.write(line)
	case l.lines == logLinesPerPeriod+1:
		l.write(fmt.Sprintf("(more is left out: the limit is %d lines in %v)", logLinesPerPeriod, logPeriod))
	}
}
