package server

type mailPart struct{}

func (p *mailPart) settings() []Setting { return nil }

func (p *mailPart) start(*server) error { return nil }
