package server

type deliveryPart struct{}

func (p *deliveryPart) settings() []Setting { return nil }

func (p *deliveryPart) start(*server) error { return nil }
