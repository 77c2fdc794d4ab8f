package pipeline

import (
	"context"
	"errors"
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
		var about output.Event
		if part.entry != noEntry {
			e := &b.entries[part.entry]
			if part.isFirst {
				if err := p.take(e, pass); err != nil {
					return err
				}
			}
			about = output.Event{Seq: e.event.Seq, Topic: e.event.Topic, Data: e.event.Data}
		}
		p.Printer.Print(about, b.lines[start:part.end])
		start = part.end
	}
	clear(b.details) // They keep events alive.
	b.lines, b.details, b.ids, b.parts = b.lines[:0], b.details[:0], b.ids[:0], b.parts[:0]
	return p.Printer.Flush()
}

// take numbers and accepts an event, or reports why there is none.
func (p *pipeline) take(e *entry, pass pass) error {
	switch {
	case e.problem == nil:
		if e.event.Seq == 0 {
			p.numbered++
			e.event.Seq = p.numbered
		}
		return pass.accept(e)
	case errors.Is(e.problem, context.Canceled):
		p.Abandoned++
		return nil
	}
	return p.report(e)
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
	p.Terminal.Say("%s: %s", place, e.problem)
	return nil
}

// observe notes an event that has been matched.
func (p *pipeline) observe(e *entry) error {
	if p.Each != nil {
		if err := p.Each(p.calling, e.event); errors.Is(err, context.Canceled) {
			p.Abandoned++
			return nil
		} else if err != nil {
			return err
		}
	}
	p.Events++
	p.Audit.Observe(e.event.Topic, e.event.Data)
	if p.Labels.Clock != nil {
		if p.Events > 1 && e.event.Time.Before(p.clock) {
			p.Late++
		} else {
			p.clock = e.event.Time
		}
	}
	return nil
}
