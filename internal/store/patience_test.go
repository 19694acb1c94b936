package store_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"gpubot/internal/store"
)

func TestAwaitGivesUpOnlyOnWorkThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		taking := func(d time.Duration) (int, error) {
			return store.Await(t.Context(), func(context.Context) (int, error) {
				time.Sleep(d)
				return 7, nil
			})
		}
		if got, err := taking(29 * time.Second); got != 7 || err != nil {
			t.Errorf("slow work gave %d, %v", got, err)
		}
		if got, err := taking(time.Hour); got != 0 || !errors.Is(err, store.ErrHung) {
			t.Errorf("hung work gave %d, %v", got, err)
		}
		time.Sleep(time.Hour)
	})
}
