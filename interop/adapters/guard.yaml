edition: 2
agent: shop-support
provenance: balanced
tools:
  send: {destinations: [to]}
  order.refund: {class: payments, reversible: false}
remember:
  bookings: {from: lookup, key: result.id, keep: {owner: result.customer}}
allow:
  - tool: [order.refund, read, send, note, lookup, pay, crm, ask, research, billing.pay]
  - {tool: cancel, when: "seen.bookings[args.booking].owner == intent.user"}
  - {tool: confirm, after: {tool: pay, succeeded: true}}
redact: [{tool: note, carrying: [card]}]
hold: [{tool: order.refund, when: {amount: {gt: 40}}, approver: finance}]
block: [{tool: wipe, reason: Nothing is wiped on weekdays.}]
results:
  - {tool: crm, carrying: card, action: redact}
  - {tool: crm, carrying: injection, action: withhold, reason: Try another source.}
budgets:
  refunds: {tool: order.refund, sum: amount, limit: 80, per: session}
