package engine

// Candidates returns, in no set order, the ids of the subscriptions whose filter an event
// passes, or may pass if functions answer so. It calls nothing and changes nothing.
func (e *Engine) Candidates(event Event) (ids []string, err error) {
	// Handles keep their meaning only under this lock.
	e.state.Lock()
	defer e.state.Unlock()
	m, matches, err := e.index.Match(event.Topic, event.Data, nil)
	if err != nil {
		return nil, err
	}
	defer e.index.Release(m)
	for _, match := range matches {
		ids = append(ids, match.Subscription)
	}
	for _, record := range m.Planned {
		ids = append(ids, record.ID())
	}
	for _, hit := range m.Hits {
		ids = e.stage.AppendIDs(ids, hit.Handle)
	}
	return ids, nil
}
