package rank

// AppendIDs appends the ids of the subscriptions that a record's handle stands for.
func (s *Stage) AppendIDs(ids []string, handle uint32) []string {
	if handle&isLane != 0 {
		return ids
	}
	at := &s.slots[s.slotOf(handle)]
	if at.kind != crowdKind {
		return append(ids, at.id)
	}
	for _, member := range at.more.crowd.members {
		if member != 0 {
			ids = append(ids, s.slots[member].id)
		}
	}
	return ids
}
