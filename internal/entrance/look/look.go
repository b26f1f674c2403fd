// Package look holds the style that the console and the playground share.
package look

import "embed"

// Files are served beside each one's own.
//
//go:embed look.css icon.svg
var Files embed.FS
