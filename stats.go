package hark

// Stats counts what an engine has done.
type Stats struct {
	// FunctionCalls leaves out retries and cache hits.
	FunctionCalls uint64
	// FunctionFailures counts the results that stayed unknown, also where no call was
	// made, as while a function that keeps failing is left alone.
	FunctionFailures uint64
	// DroppedEvents counts those that windows gave up at the limits of [WithWindowLimit].
	DroppedEvents uint64
	// ForgottenKeys counts those that ONCE PER gave up at the limit of [WithRepeatLimit].
	ForgottenKeys uint64
}

// Stats returns the counts so far.
func (e *Engine) Stats() Stats {
	s := e.inner.Stats()
	return Stats{s.FunctionCalls, s.FunctionFailures, s.DroppedEvents, s.ForgottenKeys}
}
