package script

import "strings"

// readSed reads the commands of GNU's sed, which include those of BSD's.
func readSed(r *reader) {
	continued := strings.Contains(r.rest, "\\\n")
	for r.span(" \t\n;"); r.rest != ""; r.span(" \t\n;") {
		r.sedAddresses()
		switch command := r.take(1); {
		case has("{ } = d D g G h H l n N p P q Q x z F", command):
			r.span(" " + digits)
		case command == "#":
			r.line()
		case has(": b t T", command):
			r.span(" \t")
			r.span(wordBytes)
			// To BSD the label is the whole line, so a line that GNU takes as continued would be a command.
			r.require(r.rest == "" || r.comes("\n") || r.comes("; }") && !continued)
		case has("a i c", command):
			r.sedText('\n')
		case has("r R", command):
			r.sedFile(&r.Reads)
		case has("w W", command):
			r.sedFile(&r.Writes)
		case command == "y":
			delimiter := r.sedDelimiter()
			for range 2 {
				r.require(r.sedText(delimiter))
			}
		case command == "s":
			delimiter := r.sedDelimiter()
			r.regex(delimiter, true)
			r.require(r.sedText(delimiter))
			r.span("gpiImM \t" + digits) // The flags w and e read as the commands do.
		default:
			r.emit(literal, r.rest)
			r.stop()
		}
	}
}

func (r *reader) sedAddresses() {
	for r.span(digits + "$,~+! \t"); r.comes(`/\`); r.span(digits + "$,~+! \tIM") {
		r.skip(`\`)
		r.regex(r.sedDelimiter(), true)
	}
}

func (r *reader) sedDelimiter() byte {
	r.require(r.comes("/|#,:;@!%_~=+-^&*.?'\"`$<>"))
	return (r.take(1) + "/")[0]
}

// sedText takes text up to a delimiter that is not escaped, and reports whether there was one on the line.
func (r *reader) sedText(delimiter byte) bool {
	for r.rest != "" {
		switch r.take(1)[0] {
		case delimiter:
			return true
		case '\n':
			return false
		case '\\':
			r.take(1)
		}
	}
	return false
}

func (r *reader) sedFile(list *[]string) {
	r.span(" \t")
	r.touch(list, r.line())
}
