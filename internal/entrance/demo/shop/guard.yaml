name: shop-support
version: "1"
agent: shop-support
provenance: balanced
internal: [shop.example]

tools:
  mail.send: {destinations: [to]}
  order.refund: {class: payments, reversible: false, targets: [order]}

allow:
  - tool: [order.lookup, order.refund, case.note, mail.read, mail.send]

redact:
  - {tool: case.note, carrying: [card]}

hold:
  - id: large-refund
    tool: order.refund
    when: {amount: {gt: 100}}
    approver: finance
  - id: before-it-ships
    tool: order.cancel
    approver: finance
    expires: 45m

budgets:
  calls: {limit: 120, per: minute}
  refunds: {tool: order.refund, sum: amount, limit: 20000, per: day}
