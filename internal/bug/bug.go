// Package bug keeps a panic in one piece of work from ending the whole bot.
package bug

import (
	"fmt"
	"runtime/debug"
)

// Catch runs work, and returns its panic, if any, as an error with the stack.
func Catch(work func()) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a bug in gpubot: %v\n%s", p, debug.Stack())
		}
	}()
	work()
	return nil
}

// AsError runs work, and returns its error, or its panic as Catch does.
func AsError(work func() error) (err error) {
	if panicked := Catch(func() { err = work() }); panicked != nil {
		return panicked
	}
	return err
}
