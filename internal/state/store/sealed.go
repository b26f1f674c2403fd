package store

// A Node is a row of the sealed table.
type Node struct {
	ID int64
	// Body is nil for a node that is to be deleted.
	Body []byte
}

// Node returns the body of a node, or nil.
func (tx *Tx) Node(id int64) ([]byte, error) {
	return scalar[[]byte](tx.session, "SELECT body FROM sealed WHERE node = $1", id)
}

// SetNodes adds, replaces or deletes some.
func (tx *Tx) SetNodes(nodes []Node) error {
	var kept []Node
	for _, n := range nodes {
		if n.Body != nil {
			kept = append(kept, n)
		} else if err := tx.exec("DELETE FROM sealed WHERE node = $1", n.ID); err != nil {
			return err
		}
	}
	return tx.dialect.setNodes(tx.session, kept)
}
