package matcher

import "github.com/hark/hark/internal/broker/output"

// shed lets go of the buffers, which have the size of the largest burst, and may still point to its events.
// Output must be empty. A partition sheds at each snapshot, so that matching pays nothing for it.
func (m *Machine) shed() {
	m.notes, m.answers, m.Output = nil, nil, output.Builder{}
	if l := m.link.Load(); l != nil {
		l.coming.shed()
		l.ranked.shed()
		l.travelling.shed()
	}
}
