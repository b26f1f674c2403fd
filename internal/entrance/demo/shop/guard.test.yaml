- name: a small refund needs nobody
  call: {tool: order.refund, args: {order: A-1, amount: 40}}
  expect: allow
- name: a large refund waits for finance
  call: {tool: order.refund, args: {order: A-1, amount: 900}}
  expect: hold
  approver: finance
- name: a card number is masked in a note
  call: {tool: case.note, args: {text: Paid with 4242 4242 4242 4242.}}
  expect: redact
