package record

// shortLength is how many elements a shortList holds without allocating.
const shortLength = 8

// shortList is a list that lies inside its owner while it is short, and on the heap otherwise.
// Its zero value is empty.
type shortList[T any] struct {
	length int
	short  [shortLength]T
	long   []T
}

// make gives an empty list this many zero elements, and returns them for the caller to fill in.
func (l *shortList[T]) make(length int) []T {
	l.length = length
	if length > shortLength {
		l.long = make([]T, length)
	}
	return l.all()
}

// all returns the elements themselves, and not a copy.
func (l *shortList[T]) all() []T {
	if l.length > shortLength {
		return l.long
	}
	return l.short[:l.length]
}
