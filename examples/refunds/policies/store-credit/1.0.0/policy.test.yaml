# Run with: bridle policy test examples/refunds
- name: a signed return is credited
  request: {parameters: {order: A-1042, amount: 80}, signals: {returned: true}, assumeApproved: [leadSigned]}
  expect: approve
  rule: signed-return

- name: an unsigned one waits for a shift lead
  request: {parameters: {order: A-1042, amount: 80}, signals: {returned: true}}
  expect: reject
  approver: shift-lead

- name: no signature covers more than 500
  request: {parameters: {order: A-1042, amount: 501}, signals: {returned: true}, assumeApproved: [leadSigned]}
  expect: reject
  rule: too-much
