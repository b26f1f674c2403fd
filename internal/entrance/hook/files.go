package hook

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// ProjectFile is the settings file in which the hook is installed for one project.
func (h *Host) ProjectFile(root string) string { return filepath.Join(root, h.folder, h.projectFile) }

// UserFile is the settings file in which the hook is installed for all of a user's projects.
func (h *Host) UserFile(home string) string { return filepath.Join(h.userFolder(home), h.userFile) }

func (h *Host) userFolder(home string) string {
	if moved := os.Getenv(h.folderVariable); filepath.IsAbs(moved) {
		return moved
	}
	if moved := os.Getenv("GEMINI_CLI_HOME"); h == gemini && filepath.IsAbs(moved) {
		home = moved
	}
	return filepath.Join(home, h.folder)
}

// SettingsFiles lists the files through which any host's hooks could be changed or turned off,
// whether or not they exist: in the project at root, in the user's home and for the whole system.
func SettingsFiles(root, home string) []string {
	files := systemFiles()
	for _, h := range Hosts {
		for _, folder := range []string{filepath.Join(root, h.folder), filepath.Join(home, h.folder), h.userFolder(home)} {
			for _, name := range append([]string{h.projectFile, h.userFile}, h.otherFiles...) {
				files = append(files, filepath.Join(folder, name))
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// systemFiles are the folders of the settings that an administrator manages.
func systemFiles() []string {
	switch runtime.GOOS {
	case "windows":
		return []string{`C:\Program Files\ClaudeCode`, `C:\ProgramData\OpenAI\Codex`, `C:\ProgramData\gemini-cli`, `C:\ProgramData\Cursor`}
	case "darwin":
		const support = "/Library/Application Support/"
		return []string{support + "ClaudeCode", "/etc/codex", support + "GeminiCli", support + "Cursor"}
	}
	return []string{"/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/cursor"}
}
