package policyset

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

var extensions = []string{".yaml", ".yml", ".json"}

const testSuffix = ".test"

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// IsTests reports whether a file is named as a policy's test cases are, such as guard.test.yaml.
func IsTests(path string) bool {
	return hasExtension(path) && strings.EqualFold(filepath.Ext(stem(path)), testSuffix)
}

// TestsOf returns the test file beside a policy, or "" if there is none.
func TestsOf(policy string) (string, error) { return beside(stem(policy) + testSuffix) }

// Tested returns the policy beside a test file.
func Tested(tests string) (string, error) {
	policy, err := beside(stem(stem(tests)))
	if err == nil && policy == "" {
		err = fmt.Errorf("%s has no policy beside it; that would be %s.yaml, .yml or .json", tests, filepath.Base(stem(stem(tests))))
	}
	return policy, err
}

func beside(stem string) (found string, _ error) {
	for _, extension := range extensions {
		if _, err := os.Stat(stem + extension); os.IsNotExist(err) {
			continue
		}
		if found != "" {
			return "", fmt.Errorf("there are both %s and %s; rename one", found, stem+extension)
		}
		found = stem + extension
	}
	return found, nil
}
