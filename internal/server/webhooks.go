package server

type webhookPart struct{}

func (p *webhookPart) settings() []Setting { return nil }

func (p *webhookPart) start(*server) error { return nil }
