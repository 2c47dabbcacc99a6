// Package client calls a freqcap service, and holds the types of its decision API.
// It depends on the standard library only.
package client
