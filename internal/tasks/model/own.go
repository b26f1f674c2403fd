package model

import (
	"net/url"
	"os"
	"slices"
	"strings"
)

// IsServersOwn reports whether a variable is one that Bridle, or a library in it, takes its own settings and secrets from.
func IsServersOwn(name string) bool {
	name = strings.ToUpper(name)
	begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.ContainsFunc([]string{"BRIDLE_", "HARNESSWEAVER_", "OTEL_", "PG", "SSH_"}, begins) ||
		slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, name)
}

// isServersSecret reports whether a value is that of one of the server's own variables, or the password in it.
// Deployments often pass a secret in under one name, and copy it to another.
func isServersSecret(value string) bool {
	return slices.ContainsFunc(os.Environ(), func(entry string) bool {
		name, own, _ := strings.Cut(entry, "=")
		var password string
		if u, err := url.Parse(own); err == nil {
			password, _ = u.User.Password()
		}
		return IsServersOwn(name) && (value == strings.TrimSpace(own) || value == password)
	})
}
