// Package child ties a process to the one that starts it.
package child
