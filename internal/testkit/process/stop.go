package process

import (
	"fmt"
	"syscall"
)

// Stop is SIGTERM, and returns once the process is gone. It is an error unless that stopped cleanly.
func (s *Server) Stop() error {
	_ = s.process.Signal(syscall.SIGTERM) // The exit status tells if it came too late.
	if <-s.ended; s.exit != nil {
		return fmt.Errorf("the server stopped badly: %w\n%s", s.exit, s.Complaints())
	}
	return nil
}
