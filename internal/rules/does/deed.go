// Package does says what the commands of a line would do: read, build, write, publish and so on. Its knowledge is
// that of a policy's second edition. It does no I/O, so what it needs to know of a machine comes from the call's host.
package does

import "slices"

// A Deed is one kind of thing that a command does, by the name that a rule's `does` gives it.
type Deed string

// The deeds.
const (
	Reads       Deed = "reads"
	Queries     Deed = "queries"
	Fetches     Deed = "fetches"
	Builds      Deed = "builds"
	Writes      Deed = "writes"
	Discards    Deed = "discards"
	Sends       Deed = "sends"
	Publishes   Deed = "publishes"
	Installs    Deed = "installs"
	Administers Deed = "administers"
	Reveals     Deed = "reveals"
	// Unknown is the deed of a command that the table lacks, or that could do anything.
	Unknown Deed = "unknown"
)

// Deeds lists them all.
var Deeds = []Deed{Reads, Queries, Fetches, Builds, Writes, Discards, Sends, Publishes, Installs, Administers, Reveals, Unknown}

var sentences = []string{
	"reads files or the machine's state", "asks a service, with your credentials", "makes a web request", "runs a project's code",
	"changes files", "may discard work or data for good", "can send data anywhere", "sends your work off this machine, or changes a service",
	"installs or removes software outside the project", "changes the machine or your settings", "may show a credential",
	"does what Bridle cannot tell",
}

// Words says what the deed is, to follow a command's name.
func (d Deed) Words() string { return sentences[slices.Index(Deeds, d)] }

// Changes reports whether the deed is done to the files of its act alone.
func (d Deed) Changes() bool { return d == Writes || d == Discards }
