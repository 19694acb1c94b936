package story

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"gpubot/internal/store"
)

// upgrade restarts the bot from the file that an earlier release stored at this
// point of the story. If there is none yet, -update makes this build that release.
func (s *stage) upgrade(name string) {
	frozen, path := filepath.Join("testdata", name), filepath.Join(s.t.TempDir(), name)
	data, err := os.ReadFile(frozen)
	if errors.Is(err, fs.ErrNotExist) && *update {
		s.must(errors.Join(s.engine.Flush(), s.history.Flush(s.world.now)))
		s.must(store.Backup(s.t.Context(), s.path, frozen))
		data, err = os.ReadFile(frozen)
	}
	s.must(errors.Join(err, os.WriteFile(path, data, 0o600)))
	s.useFile(path)
	s.start()
}

// useFile keeps the state and the history in one file, as the product does.
func (s *stage) useFile(path string) {
	s.path, s.archive = path, s.keep(store.Open(s.t.Context(), path))
	s.disk = &disk{Store: s.archive}
}
