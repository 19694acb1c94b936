package store

import (
	"context"
	"errors"
	"time"

	"gpubot/internal/bug"
)

// patience is far longer than the largest report takes on a disk that works.
const patience = 30 * time.Second

// ErrHung is the error of a call that was given up on.
var ErrHung = errors.New("the state file's disk isn't answering")

// Await runs work that uses the state file, and gives up on it with ErrHung after 30 s, since
// nothing interrupts a call to a hung disk. The work may then go on, so it must share
// nothing with its caller but its result.
func Await[T any](ctx context.Context, work func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var result, none T
	done := make(chan error, 1)
	go func() {
		done <- bug.AsError(func() (err error) {
			result, err = work(ctx)
			return err
		})
	}()
	select {
	case err := <-done:
		return result, err
	case <-time.After(patience):
		return none, ErrHung
	}
}

// AwaitDone is Await for work with no result, which is never cancelled.
func AwaitDone(work func() error) error {
	_, err := Await(context.Background(), func(context.Context) (struct{}, error) { return struct{}{}, work() })
	return err
}
