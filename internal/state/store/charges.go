package store

// An Account is one agent's use of one budget.
type Account struct{ Agent, Budget string }

// A Charge is one commit's addition to an account. N counts them, without gaps, and
// Opened and Closed are the running total before and after.
type Charge struct {
	N, Time        int64
	Opened, Closed string
}

func (tx *Tx) charge(a Account, rest string, arg int64) (*Charge, error) {
	return one(tx.session, func(c *Charge) []any { return []any{&c.N, &c.Time, &c.Opened, &c.Closed} },
		"SELECT n, time, opened, closed FROM charges WHERE agent = $1 AND budget = $2 AND "+rest+" LIMIT 1", a.Agent, a.Budget, arg)
}

// LastCharge returns nil if there is none.
func (tx *Tx) LastCharge(a Account) (*Charge, error) {
	return tx.charge(a, "n >= $3 ORDER BY n DESC", 0)
}

// ChargeAfter returns the earliest charge later than a time, or nil.
func (tx *Tx) ChargeAfter(a Account, time int64) (*Charge, error) {
	return tx.charge(a, "time > $3 ORDER BY time, n", time)
}

// Charge returns the nth charge, or nil.
func (tx *Tx) Charge(a Account, n int64) (*Charge, error) { return tx.charge(a, "n = $3", n) }

// AddCharge adds c. With one charge in 16, it forgets the account's charges up to a time.
func (tx *Tx) AddCharge(a Account, c Charge, forget int64) error {
	if c.N%16 == 0 {
		if err := tx.exec("DELETE FROM charges WHERE agent = $1 AND budget = $2 AND time <= $3", a.Agent, a.Budget, forget); err != nil {
			return err
		}
	}
	return tx.exec("INSERT INTO charges (agent, budget, n, time, opened, closed) VALUES ($1, $2, $3, $4, $5, $6)",
		a.Agent, a.Budget, c.N, c.Time, c.Opened, c.Closed)
}
