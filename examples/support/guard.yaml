# A support agent for a web shop. Whatever no rule names is blocked.
edition: 2
agent: shop-support
internal: [shop.example, "*.shop.example"]

tools:
  mail.send: {destinations: [to, cc]}
  order.refund: {class: payments, reversible: false}

allow:
  - tool: [order.lookup, "case.*", mail.send, order.refund]

redact:
  - tool: "case.*"
    carrying: [card, iban, secret]

hold:
  - id: large-refund
    tool: order.refund
    when: {amount: {gt: 100}}
    approver: finance

block:
  - id: no-leaks
    sendsTo: external
    carrying: [secret, pii]
    reason: Customer data stays in the shop.

budgets:
  calls: {limit: 600, per: minute}
  refunds: {tool: order.refund, sum: amount, limit: 20000, per: day}
