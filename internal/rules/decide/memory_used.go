package decide

import (
	"math/big"

	"github.com/bridle/bridle/internal/rules/guard"
)

// Used returns what has been used of the balance that a charge is for.
func (m *Memory) Used(j *Judged, c guard.Charge) *big.Rat {
	return new(big.Rat).Set(&m.balance(j, c).total)
}
