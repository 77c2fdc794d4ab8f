package server

type sitePart struct{}

func (p *sitePart) settings() []Setting { return nil }

func (p *sitePart) start(*server) error { return nil }
