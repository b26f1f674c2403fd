// Package script says what a short inline program may do, without running it.
package script

// Language is what a script is written in.
type Language uint8

// The languages that Read knows.
const (
	Python Language = iota
	JavaScript
	Perl
	Ruby
	Awk
	Sed
	Jq
	SQL
)

// Script is what a script may do.
type Script struct {
	Reads, Writes []string // Paths that it opens, as written. Writes includes creating, removing and renaming. A glob's * stays a *.
	Lists         []string // Paths of which it learns names or metadata alone.
	ReadsArgs     bool     // It may open its own arguments for reading.
	Imports       []string // Modules that it loads and that are not known to be harmless or harmful, as written.
	Mentions      []string // Every string in it that may be a path, gathered even when Unknown.
	Changes       bool     // SQL alone: it is more than a query.
	Unknown       bool     // It may do something else, or it could not be read.
}

// Read says what the source may do.
func Read(Language, string) Script {
	return Script{Unknown: true}
}
