# A support agent that talks to the customers of two firms which rent out holiday cabins.
# Whatever no rule names is blocked.
edition: 2
agent: cabin-support

remember:
  stays:
    from: stay.find
    key: result.ref
    keep: {guest: result.guest, paid: result.paid}

tools:
  stay.refund: {class: payments, reversible: false}

allow:
  - id: own-stays
    tool: stay.find
    when: args.guest == intent.user
  - tool: [stay.move, stay.refund]

block:
  # Each tenant needs a limit below, so any other is refused, and so is a call that names none.
  - id: unknown-tenant
    tool: [stay.move, stay.refund]
    context: {tenant: {notIn: [fjord, pinewood]}}
  # 1. Act only on the signed-in customer's stay. One that was not looked up is blocked too.
  - id: not-their-stay
    tool: [stay.move, stay.refund]
    when: seen.stays[args.ref].guest != intent.user
    reason: Find the stay among this customer's first.
  # 2. Refund no more than it cost.
  - id: more-than-paid
    tool: stay.refund
    when: args.amount > seen.stays[args.ref].paid || args.amount <= 0
    reason: A refund is at most what was paid.

hold:
  # 4. Each tenant has its own limit.
  - {id: fjord-limit, tool: stay.refund, context: {tenant: fjord}, when: {amount: {gt: 400}}, approver: fjord-manager}
  - {id: pinewood-limit, tool: stay.refund, context: {tenant: pinewood}, when: {amount: {gt: 75}}, approver: pinewood-manager}
  # 5. Outside business hours a refund waits for a person. Sunday is day 0.
  - id: out-of-hours
    tool: stay.refund
    when: >-
      now.getDayOfWeek("Europe/Oslo") in [0, 6] || now.getHours("Europe/Oslo") < 8 || now.getHours("Europe/Oslo") >= 18
    sameSession: true

budgets:
  # 3. At most three refunds for each customer a day.
  refunds: {tool: stay.refund, by: user, limit: 3, per: day}
