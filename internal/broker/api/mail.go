package api

// MailOptions are a part of Options.
type MailOptions struct{}

func mailRoutes() []route { return nil }
