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
func (s *lab) upgrade(name string) {
	frozen, path := filepath.Join("testdata", name), filepath.Join(s.t.TempDir(), name)
	data, err := os.ReadFile(frozen)
	if errors.Is(err, fs.ErrNotExist) && *update {
		s.Must(errors.Join(s.Engine.Flush(), s.History.Flush(s.Now())))
		s.Must(store.Backup(s.t.Context(), s.File, frozen))
		data, err = os.ReadFile(frozen)
	}
	s.Must(errors.Join(err, os.WriteFile(path, data, 0o600)))
	s.File = path
	s.start()
}
