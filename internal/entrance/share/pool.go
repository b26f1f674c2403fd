package share

// A pool is an amount that agents take from. Three quarters go to whoever asks. The rest is kept for agents that have little,
// and each can take just a part of what is left, so that several greedy ones still leave room.
type pool struct {
	of          Resource
	total, used int64
	held        map[*agent]int64
}

func newPool(of Resource, total int64) pool {
	return pool{of: of, total: total, held: map[*agent]int64{}}
}

func (p *pool) take(a *agent, n int64) error {
	left, has := p.total-p.used-n, p.held[a]+n
	switch {
	case left < 0:
		return &Over{Agent: p.greediest(a, has).name, Asker: a.name, Of: p.of}
	case 4*left >= p.total, has == n, 4*has <= left:
	case a.open == 1 && has <= left: // One body of the largest size still gets through.
	default:
		return &Over{Agent: a.name, Asker: a.name, Of: p.of}
	}
	p.add(a, n)
	return nil
}

// greediest returns whoever has more than a would, or else a.
func (p *pool) greediest(a *agent, most int64) *agent {
	for other, has := range p.held {
		if has > most {
			a, most = other, has
		}
	}
	return a
}

// add takes without asking, or with a negative amount gives back.
func (p *pool) add(a *agent, n int64) {
	if n == 0 {
		return
	}
	p.used += n
	p.held[a] += n
	if p.held[a] == 0 {
		delete(p.held, a)
	}
}
