package server

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// loadCounters gives an embedded server the counters that it had when it last stopped cleanly. It removes their file,
// so that after a crash they are not loaded again, from before all that has happened since.
func (s *Server) loadCounters() error {
	path := filepath.Join(s.config.Data, countersFile)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("reading the saved counters: %w", err)
	}
	defer func() { _ = file.Close() }()
	if err := s.memory.Load(bufio.NewReader(file)); err != nil {
		s.config.Log.Warn("the saved counters are damaged; some that are not durable start again", "error", err)
	}
	return os.Remove(path)
}

// saveCounters writes an embedded server's counters to its data folder. The file appears whole or not at all.
func (s *Server) saveCounters() error {
	if s.memory == nil {
		return nil
	}
	path := filepath.Join(s.config.Data, countersFile)
	draft, err := os.OpenFile(path+".draft", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err == nil {
		defer func() { _ = os.Remove(draft.Name()) }()
		out := bufio.NewWriter(draft)
		err = errors.Join(s.memory.Save(out, s.config.Clock().UnixMilli()), out.Flush(), draft.Sync(), draft.Close())
	}
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("the counters that are not durable could not be saved, and will start again: %w", err)
	}
	return nil
}
