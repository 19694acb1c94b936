package engine

import (
	"errors"
	"testing"
)

func TestAStoreThatPanicsLeavesItsWriteInDoubt(t *testing.T) {
	var d disk
	if err := d.wait(func() error { panic("a bad page") }); !errors.Is(err, ErrInDoubt) {
		t.Errorf("got %v", err)
	}
	if err := d.wait(func() error { return nil }); err != nil {
		t.Errorf("the next write got %v", err)
	}
}
