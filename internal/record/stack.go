package record

import "sync/atomic"

// stack collects values from many goroutines without a lock. Its zero value is empty.
type stack[T any] struct {
	top atomic.Pointer[stackNode[T]]
}

type stackNode[T any] struct {
	value T
	below *stackNode[T]
}

func (s *stack[T]) empty() bool { return s.top.Load() == nil }

func (s *stack[T]) push(value T) {
	node := &stackNode[T]{value: value}
	for {
		node.below = s.top.Load()
		if s.top.CompareAndSwap(node.below, node) {
			return
		}
	}
}

// takeAll empties the stack, and returns its values with the newest first.
func (s *stack[T]) takeAll() []T {
	var values []T
	for node := s.top.Swap(nil); node != nil; node = node.below {
		values = append(values, node.value)
	}
	return values
}
