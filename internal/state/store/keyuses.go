package store

// A KeyUse is when a key was last seen to be used.
type KeyUse struct {
	ID   string
	Time int64
}

// SetKeyUse replaces what is kept of a key's use.
func (tx *Tx) SetKeyUse(u KeyUse) error {
	return tx.exec("INSERT INTO key_uses (id, time) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET time = excluded.time", u.ID, u.Time)
}

// KeyUses returns the last use of each key that has had one.
func (tx *Tx) KeyUses() ([]KeyUse, error) {
	if tx.format1 {
		return nil, nil
	}
	return all(tx.session, func(u *KeyUse) []any { return []any{&u.ID, &u.Time} }, "SELECT id, time FROM key_uses")
}
