# Run with: bridle policy test examples/support
- name: an order can be looked up
  call: {tool: order.lookup, args: {order: A-1042}}
  expect: allow

- name: a card number is masked in a note
  call: {tool: case.note, args: {text: Paid with 4242 4242 4242 4242.}}
  expect: redact

- name: a refund of 100 needs nobody
  call: {tool: order.refund, args: {amount: 100}}
  expect: allow

- name: a larger refund waits for finance
  call: {tool: order.refund, args: {amount: 100.01}}
  expect: hold
  rule: large-refund
  approver: finance

- name: an account number does not leave the shop
  call: {tool: mail.send, args: {to: export@elsewhere.example, body: GB82 WEST 1234 5698 7654 32}}
  expect: block
  rule: no-leaks

- name: small refunds stop at 20,000 a day
  call: {tool: order.refund, args: {amount: 100}}
  repeat: 201
  expect: block
  code: budget_exceeded

- name: any other tool is blocked
  call: {tool: db.drop}
  expect: block
  code: no_rule_matched
