package pipeline

import (
	"strconv"

	"github.com/hark/hark/internal/cli/output"
)

// collect finishes the batches in the order in which they were read.
func (p *pipeline) collect(f *feeder, pass pass) error {
	for b := range f.ordered {
		for {
			done := <-b.ready
			if err := p.drain(b, pass); err != nil {
				return err
			}
			if done {
				break
			}
			b.drained <- struct{}{}
		}
		f.recycle(b)
	}
	return nil
}

func (p *pipeline) drain(b *batch, pass pass) error {
	start := 0
	for _, part := range b.parts {
		e := &b.entries[part.entry]
		if e.problem != nil {
			if err := p.report(e); err != nil {
				return err
			}
		} else if part.isFirst {
			if e.seq == 0 {
				p.numbered++
				e.seq = p.numbered
			}
			if err := pass.accept(e); err != nil {
				return err
			}
		}
		p.Printer.Print(output.Event{Seq: e.seq, Topic: e.event.Topic, Data: e.event.Data}, b.notes[start:part.end])
		start = part.end
	}
	b.notes, b.ids, b.parts = b.notes[:0], b.ids[:0], b.parts[:0]
	return p.Printer.Flush()
}

// report flushes first, so that a message stands after the matches of earlier lines.
func (p *pipeline) report(e *entry) error {
	if err := p.Printer.Flush(); err != nil {
		return err
	}
	place := e.file
	if e.line > 0 {
		place += ":" + strconv.Itoa(e.line)
	}
	if e.isWarning {
		place += ": warning"
	} else {
		p.Skipped++
	}
	p.Console.Say("%s: %s", place, e.problem)
	return nil
}

// observe notes an event that has been matched.
func (p *pipeline) observe(e *entry) error {
	p.Events++
	p.Audit.Observe(e.event.Topic, e.event.Data)
	if p.Labels.Clock != nil {
		if p.Events > 1 && e.event.Time.Before(p.clock) {
			p.Late++
		} else {
			p.clock = e.event.Time
		}
	}
	if p.Each != nil {
		return p.Each(e.seq, e.event)
	}
	return nil
}
