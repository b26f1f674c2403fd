package does

// A step is a Step in the making.
type step struct {
	*Step
	reading *reading
}

func (s *step) judge() { s.Acts, s.Opens = []Act{{Deed: Unknown}}, s.Operands }
