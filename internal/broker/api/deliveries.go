package api

// DeliveryOptions are a part of Options.
type DeliveryOptions struct{}

func deliveryRoutes() []route { return nil }
