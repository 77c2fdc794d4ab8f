package api

// SiteOptions are a part of Options.
type SiteOptions struct{}

func siteRoutes() []route { return nil }
