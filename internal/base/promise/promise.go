// Package promise lets a caller go on while an answer is on its way, so that many can share a commit.
package promise

// Of is an answer on its way.
type Of[T any] struct {
	// Done is closed when Wait would return at once.
	Done <-chan struct{}
	Wait func() (T, error)
}

// Kept returns an answer that is here already.
func Kept[T any](value T, err error) Of[T] {
	done := make(chan struct{})
	close(done)
	return Of[T]{done, func() (T, error) { return value, err }}
}

// Then returns what fn makes of an answer, when that is waited for.
func Then[T, U any](p Of[T], fn func(T, error) (U, error)) Of[U] {
	return Of[U]{p.Done, func() (U, error) { return fn(p.Wait()) }}
}

// Ready reports whether Wait would return at once.
func (p Of[T]) Ready() bool {
	select {
	case <-p.Done:
		return true
	default:
		return false
	}
}
