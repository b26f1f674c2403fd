//go:build !linux

package store

// fileBirth is not known here, where a copy may be given the time of its original.
func fileBirth(string) string { return "" }
