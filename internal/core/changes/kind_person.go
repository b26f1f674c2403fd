package changes

import (
	"cmp"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/people"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// personKind is not for services: whoever got hold of CI's key could make their own second person for good.
func personKind() kind { return kind{read: readPerson, effect: enrol, fits: personFits} }

func readPerson(kind intent.ChangeKind, content []byte, limits intent.Limits) (*policyset.Item, error) {
	it, err := readDocument(kind, content, limits)
	if err == nil {
		it.Person.Identity, err = people.Check(it.Person.Identity)
	}
	return it, err
}

// admissible returns the person's document, and who they would be with it.
func admissible(v access.View, content []byte, limits intent.Limits) (it *policyset.Item, who intent.Identity, err error) {
	it, err = readPerson(intent.Person, content, limits)
	if err == nil {
		who, err = people.Merged(v, it.Person.Identity)
	}
	if err != nil {
		return nil, who, refusal.New(intent.CodeConflict, "%v", err)
	}
	if _, taken := identity.Holding(v.Control, it.Person.KeyHash); taken {
		return nil, who, refusal.New(intent.CodeConflict, "the API key is already someone's")
	}
	return it, who, nil
}

func personFits(v access.View, content []byte, limits intent.Limits) error {
	_, _, err := admissible(v, content, limits)
	return err
}

func enrol(b *access.Batch, ch *change, content []byte, limits intent.Limits) (func() error, error) {
	it, who, err := admissible(b.View(), content, limits)
	if err != nil {
		return nil, err
	}
	return func() error {
		issued, err := identity.Admit(b.Tx, who, it.Person.KeyHash, ch.Makers)
		if err == nil {
			_, err = b.Append(audit.Record{
				Type: audit.KeyAdded, Identity: &issued.Identity, KeyID: issued.KeyID, By: ch.AnsweredBy, About: ch.AnswerRecord,
			}, nil)
		}
		return cmp.Or(err, b.Set(identity.KindPerson, ch.Name, ch.ID))
	}, nil
}
