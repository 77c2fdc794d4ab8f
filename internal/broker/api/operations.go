package api

import "net/http"

func health(c *call) error {
	if c.broker.Err() != nil {
		return refuse(http.StatusServiceUnavailable, "the broker has stopped; its log says why")
	}
	return c.send(http.StatusOK, typeText, []byte("ok\n"))
}

func readiness(c *call) error {
	if c.Stopping.Err() != nil {
		return stopping()
	}
	if err := c.broker.Ready(c.context()); err != nil {
		return err
	}
	return c.send(http.StatusOK, typeText, []byte("ok\n"))
}

func backup(c *call) error {
	if c.request.Method == http.MethodHead {
		c.begin(http.StatusOK, typeBinary)
		return nil
	}
	return c.session.Backup(c.context(), backupWriter{c})
}

// A backupWriter begins the answer at the first byte, so that a failure before it is a proper problem.
type backupWriter struct{ *call }

func (w backupWriter) Write(data []byte) (int, error) {
	if w.status == 0 {
		w.writer.Header().Set("Content-Disposition", `attachment; filename="hark.backup"`)
		w.begin(http.StatusOK, typeBinary)
	}
	return w.call.Write(data)
}
