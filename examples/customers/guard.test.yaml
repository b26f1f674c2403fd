# Run with: bridle policy test examples/customers
- name: a customer can find their stays
  user: g-17
  call: {tool: stay.find, args: {guest: g-17}}
  expect: allow

- name: and nobody else's
  user: g-17
  call: {tool: stay.find, args: {guest: g-52}}
  expect: block

- name: a customer can move their stay
  user: g-17
  context: {tenant: fjord}
  calls:
    - &found {event: result, tool: stay.find, text: '{"ref":"S-301","guest":"g-17","paid":640}'}
    - &move {tool: stay.move, args: {ref: S-301, to: 2030-06-14}}
  expect: allow

- name: but not another's, even if a tool showed it
  user: g-52
  context: {tenant: fjord}
  calls: [*found, *move]
  expect: block
  rule: not-their-stay

- name: nor one that was never looked up
  user: g-17
  context: {tenant: fjord}
  call: *move
  expect: block
  rule: not-their-stay

- name: with nobody signed in, nothing is moved
  context: {tenant: fjord}
  calls: [*found, *move]
  expect: block
  rule: not-their-stay

- name: a refund is at most what was paid
  user: g-17
  context: {tenant: fjord}
  now: &tuesday 2030-01-08T10:00:00+01:00
  calls: [*found, {tool: stay.refund, args: {ref: S-301, amount: 640.01}}]
  expect: block
  rule: more-than-paid

- name: a third refund in a day goes through
  user: g-17
  context: {tenant: fjord}
  now: *tuesday
  calls: [*found, &refund {tool: stay.refund, args: {ref: S-301, amount: 90}}]
  repeat: 3
  expect: allow

- name: a fourth does not
  user: g-17
  context: {tenant: fjord}
  now: *tuesday
  calls: [*found, *refund]
  repeat: 4
  expect: block
  code: budget_exceeded

- name: Pinewood asks about a refund that Fjord would make
  user: g-17
  context: {tenant: pinewood}
  now: *tuesday
  calls: [*found, *refund]
  expect: hold
  approver: pinewood-manager

- name: Fjord asks above 400
  user: g-17
  context: {tenant: fjord}
  now: *tuesday
  calls: [*found, {tool: stay.refund, args: {ref: S-301, amount: 401}}]
  expect: hold
  approver: fjord-manager

- name: a tenant with no limit gets no refund
  user: g-17
  context: {tenant: heath}
  now: *tuesday
  calls: [*found, *refund]
  expect: block
  rule: unknown-tenant

- name: a refund waits from six in the evening
  user: g-17
  context: {tenant: fjord}
  now: 2030-01-08T18:00:00+01:00
  calls: [*found, *refund]
  expect: hold
  rule: out-of-hours

- name: and on a Saturday
  user: g-17
  context: {tenant: fjord}
  now: 2030-01-12T10:00:00+01:00
  calls: [*found, *refund]
  expect: hold
  rule: out-of-hours
