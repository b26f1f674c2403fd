package store

// HasPolicy reports whether there is a row for a policy's digest.
func (tx *Tx) HasPolicy(digest string) (bool, error) {
	return scalar[bool](tx.session, "SELECT true FROM policies WHERE digest = $1", digest)
}

// AddPolicy adds one. Its content is empty if it is not to be kept.
func (tx *Tx) AddPolicy(digest, content string) error {
	return tx.exec("INSERT INTO policies (digest, content) VALUES ($1, $2)", digest, content)
}

// Policy returns a row's content, or nil if there is no row. No seal covers it, so check it against the digest.
func (tx *Tx) Policy(digest string) (*string, error) {
	if tx.format1 {
		return nil, nil
	}
	return one(tx.session, func(content *string) []any { return []any{content} }, "SELECT content FROM policies WHERE digest = $1", digest)
}
