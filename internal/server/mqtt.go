package server

type mqttPart struct{}

func (p *mqttPart) settings() []Setting { return nil }

func (p *mqttPart) start(*server) error { return nil }
