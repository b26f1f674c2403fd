package mention_test

import (
	"testing"

	"github.com/bridle/bridle/internal/base/mention"
)

func TestAMentionIsAWholeWord(t *testing.T) {
	for text, want := range map[string]string{
		"mia-7": "#", "chat-of-mia-7": "chat-of-#", "mia-77 mia-7, mia-7.": "mia-77 #, #.", "amia-7 émia-7": "amia-7 émia-7",
		"给mia-7的": "给#的", "MIA-7": "MIA-7", "": "",
	} {
		if got := mention.Replace(text, "mia-7", "#"); got != want || mention.In(text, "mia-7") != (got != text) || mention.In(text, "") {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
