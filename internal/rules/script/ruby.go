package script

import "strings"

const (
	rubyKeywords = "if elsif else unless while until and or not do then when next break"
	// None of these calls a method by its name, as send and inject do.
	rubyWords = `end true false nil BEGIN END exit puts print p pp printf warn gets STDIN STDOUT STDERR JSON YAML Time Math
		RUBY_VERSION RUBY_PLATFORM parse pretty_generate generate safe_load to_json to_yaml to_s to_i to_f to_a to_h inspect now sqrt
		each each_line each_with_index map select reject find sort sort_by uniq sum min max count size length first last keys values dig
		fetch join split strip chomp lines chars upcase downcase capitalize reverse sub gsub sub! gsub! scan match match? tr include? key?
		empty? nil? any? all? start_with? end_with? times round abs flatten compact tally group_by`
)

// readRuby knows the Ruby of one-line filters. Its variables have at most two letters, or one of a few names: a longer name
// may be a method of Kernel.
func readRuby(r *reader) {
	r.split(rubyKeywords, r.rubyToken)
	for i, t := range r.tokens {
		path, isLiteral := r.sole(i + 3)
		switch {
		case t.kind != name:
		case r.is(i, "File") && r.is(i+1, ".") && r.is(i+2, "read readlines") && r.is(i+3, "(") && isLiteral:
			r.touch(&r.Reads, path)
		case r.is(i, "read readlines"):
			r.require(r.is(i-1, ".") && r.is(i-2, "File STDIN $stdin"))
		case r.is(i, "require"):
			r.require(r.at(i+1).kind == literal && has("json yaml time set", r.at(i+1).text) && r.is(i+2, ";"))
		default:
			variable := r.free(i) && (len(t.text) <= 2 && t.text[0] >= '_' || has("line data key value item row name text", t.text))
			r.require(variable || has(rubyKeywords, t.text) || has(rubyWords, t.text) || has("$_ $. $F $1 $2 $3 $stdin", t.text))
			r.ReadsArgs = r.ReadsArgs || t.text == "gets"
		}
		// A string or a symbol given as a block names a method.
		r.require(!r.is(i, "&") || r.is(i+1, ":") && r.at(i+2).kind == name && r.is(i+3, ")") && !r.is(i+2, "File require"))
	}
}

func (r *reader) rubyToken() bool {
	last := r.at(r.last())
	switch {
	case r.comes("#"):
		comment := r.line()
		r.require(!strings.HasPrefix(comment, "#!") && !strings.Contains(strings.ToLower(comment), "coding"))
	case r.skip("\n"):
		r.emit(symbol, ";")
	case r.skip("'"):
		r.quoted("'", true, "", nil)
	case r.skip(`"`):
		r.rubyText(`"`)
	case r.skip("$."):
		r.emit(name, "$.")
	case r.skip("$"):
		r.emit(name, "$"+r.span(wordBytes))
	case r.comes("/") && (last.kind == none || r.is(r.last(), rubyKeywords+" ( , ; { = =~ !~ ! && ||")) && !r.is(r.last()-1, ". :"):
		r.rubyText(r.take(1))
		r.span("imx")
	case r.comes("/%?") || strings.HasPrefix(r.rest, "<<"): // With no value before or no space after, each may start a string.
		operator := r.span("/%?<")
		r.require(last.value && has("/ % ? <<", operator) && (r.comes(" ") || last.kind == number))
		r.emit(symbol, operator)
	case r.comes(wordBytes) && !r.comes(digits):
		word := r.span(wordBytes)
		if r.comes("?!") && !strings.HasPrefix(r.rest, "!=") {
			word += r.take(1)
			r.require(has(rubyWords, word))
		}
		r.emit(name, word)
	default:
		return false
	}
	return true
}

func (r *reader) rubyText(quote string) {
	before := r.rest
	r.quoted(quote, false, "#{", r.field("}"))
	text := before[:len(before)-len(r.rest)]
	for _, hiding := range []string{"#$", `\c`, `\C`, `\M`} { // Each may take the closing quote as its own.
		r.require(!strings.Contains(text, hiding))
	}
}
