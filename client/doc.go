// Package client calls a freqcap service. It depends only on the standard library and on package wire.
package client
