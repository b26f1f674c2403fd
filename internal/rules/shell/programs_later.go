package shell

// laterPrograms adds to programs in the second edition. Knowing an option can show that a word is no file, which grants.
var laterPrograms = index(map[string]*program{})
