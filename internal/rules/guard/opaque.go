package guard

// An Opaque lets a public type hold a Policy and show none of it, if embedded under an unexported alias.
type Opaque struct{ policy *Policy }

// Hide wraps p.
func Hide(p *Policy) Opaque { return Opaque{p} }

// Reveal returns the Policy of whatever embeds an Opaque. It is nil for the zero Opaque.
func Reveal(holder interface{ reveal() *Policy }) *Policy { return holder.reveal() }

func (o Opaque) reveal() *Policy { return o.policy }
