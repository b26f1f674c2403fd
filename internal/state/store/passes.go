package store

// PassUsed reports whether a pass has been used up.
func (tx *Tx) PassUsed(id string) (bool, error) {
	found, err := scalar[int](tx.session, "SELECT count(*) FROM passes WHERE id = $1", id)
	return found > 0, err
}

// UsePass uses up a pass, and forgets those that expired before a time.
func (tx *Tx) UsePass(id string, expires, forget int64) error {
	if err := tx.exec("DELETE FROM passes WHERE expires < $1", forget); err != nil {
		return err
	}
	return tx.exec("INSERT INTO passes (id, expires) VALUES ($1, $2)", id, expires)
}
