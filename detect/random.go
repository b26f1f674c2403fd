package detect

// random reports whether word looks drawn at random, rather than put together from
// words. Entropy can't tell the two apart at the length of a token; the rhythm of
// cases, vowels and digits can.
func random(word string) bool {
	var (
		total    int // Letters and digits.
		inWords  int // Those in runs that could be words.
		nonWords int // Runs that could not.
		numbers  int // Runs of digits between letters.
	)
	for i := 0; i < len(word); {
		if !alnum[word[i]] {
			i++
			continue
		}
		end := runEnd(word, i)
		run := word[i:end]
		total += len(run)
		if pronounceable(run) {
			inWords += len(run)
		} else {
			nonWords++
		}
		if digits[word[i]] && letters.at(word, i-1) && letters.at(word, end) {
			numbers++
		}
		i = end
	}
	return inWords*2 < total || numbers >= 2 && numbers*12 >= total || nonWords >= 3 && nonWords*8 >= total
}

// runEnd returns the end of the number, the word or the run of capitals at i.
func runEnd(word string, i int) int {
	switch {
	case digits[word[i]]:
		return digits.skip(word, i)
	case lowers[word[i]] || lowers.at(word, i+1):
		return lowers.skip(word, i+1)
	}
	end := uppers.skip(word, i)
	if lowers.at(word, end) {
		end-- // That capital starts the next word.
	}
	return end
}

var (
	vowels      = setOf("aeiouyAEIOUY")
	rareInWords = setOf("jqxzJQXZ")
)

func pronounceable(run string) bool {
	return len(run) >= 3 && vowels.count(run)*5 >= len(run) && rareInWords.count(run)*4 <= len(run)
}
