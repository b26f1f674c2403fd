package words

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// subjectArgs are the usual names of the argument that says what a call is about, the most telling first.
var subjectArgs = strings.Fields(`paths command cmd file_path filePath notebook_path url pattern path dir_path query`)

// maxSubject keeps a list's rows short. It is no limit on what an approver is shown.
const maxSubject = 200

var concealed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\[SECRET:\w+):[^\]]*\]`) })

// Subject says in a line what a call is about: its command, its paths or its address, or else its arguments. The call
// must have its secrets concealed. Paths in the project are given from its root.
func Subject(call jsonv.Value) string {
	args := call.Get("args")
	text := ""
	if len(args.Keys()) > 0 {
		text = string(args.Literal())
	}
	for _, name := range subjectArgs {
		if texts := textsOf(args.Get(name)); texts != nil {
			root := call.Get("host").Get("root").Text
			for i := 0; i < len(texts) && root != "" && strings.Contains(strings.ToLower(name), "path"); i++ {
				texts[i] = strings.TrimPrefix(texts[i], root+"/")
			}
			text = strings.Join(texts, " ")
			break
		}
	}
	if strings.Contains(text, "[SECRET:") {
		text = concealed().ReplaceAllString(text, "$1]")
	}
	return textio.Clip(text, maxSubject)
}

// textsOf returns a text that is not empty, or a list of such, and else nil.
func textsOf(v jsonv.Value) (texts []string) {
	items := v.Items()
	if v.Kind != jsonv.Array {
		items = []jsonv.Value{v}
	}
	for _, item := range items {
		if item.Kind != jsonv.String || item.Text == "" {
			return nil
		}
		texts = append(texts, item.Text)
	}
	return texts
}

// Project returns the name of the folder that is a call's project, or "".
func Project(call jsonv.Value) string {
	if root := call.Get("host").Get("root").Text; root != "" {
		return path.Base(strings.ReplaceAll(root, `\`, "/"))
	}
	return ""
}
