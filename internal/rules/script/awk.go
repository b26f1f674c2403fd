package script

import "strings"

func readAwk(r *reader) {
	if !r.split("print printf return exit else do in case", r.awkToken) {
		return
	}
	// The brackets in which a print or a getline is under way, where > or < names a file.
	printing, getting := map[int]bool{}, map[int]bool{}
	for i, t := range r.tokens {
		switch {
		case r.is(i, ";"):
			printing[t.parent], getting[t.parent] = false, false
		case r.is(i, "print printf"):
			printing[t.parent] = true
		case r.is(i, "getline"):
			getting[t.parent] = true
		case t.kind == symbol && t.text[0] == '>' && printing[t.parent]:
			r.awkFile(&r.Writes, i)
		case t.kind == symbol && t.text[0] == '<' && getting[t.parent]:
			r.awkFile(&r.Reads, i)
		case r.is(i, "ENVIRON"):
			variable, ok := r.sole(i + 1)
			r.require(ok && has(plainVariables, variable))
		case r.is(i, "ARGV"): // Changing it chooses the files to read.
			r.require(r.is(i-1, "== !=") && r.is(i+1, "[") && (r.at(r.next(i+1)).kind == none || r.is(r.next(i+1), "{ ) ; && ||")))
		default:
			r.require(!r.is(i, "system | |= @ @= SYMTAB FUNCTAB PROCINFO extension"))
		}
	}
}

func (r *reader) awkFile(list *[]string, i int) {
	plain := r.is(i, "> >> <") && r.at(i+1).kind == literal && (r.is(i+2, "; } )") || list == &r.Reads && r.is(i+2, ">"))
	r.require(plain)
	if plain {
		r.touch(list, r.at(i+1).text)
	}
}

func (r *reader) awkToken() bool {
	last := r.last()
	switch {
	case r.skip("\\\n"):
		r.require(r.at(last).kind != name || !r.comes(wordBytes)) // It might join two halves of a name.
	case r.comes("#"):
		r.require(!strings.HasSuffix(r.line(), `\`))
	case (r.at(last).value || r.is(last, "print ++ --")) && r.skip("\n"):
		r.emit(symbol, ";")
	case r.skip(`"`):
		r.quoted(`"`, false, "", nil)
	case r.skip("$"):
		r.emit(symbol, "$")
	case r.comes("/") && (r.is(last, "++ -- length getline case $") || !r.at(last).value && r.is(last, ")")),
		strings.HasPrefix(r.rest, "/=") && r.at(last).value && r.at(last).kind != name && !r.is(last, "]"):
		r.stop() // Implementations differ on whether it divides.
	case (!r.at(last).value || r.is(last, "}")) && r.skip("/"):
		r.regex('/', true)
	default:
		return false
	}
	return true
}
