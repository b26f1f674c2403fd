agent: shop-support
provenance: balanced
internal: [shop.example]

tools:
  mail.send: {destinations: [to]}
  order.refund: {class: payments, reversible: false}
  stock.count: {ignore: [remark]}
  file.read: {paths: path}

remember:
  bookings: {from: booking.lookup, key: result.id, keep: {owner: result.customer, total: result.total}}

allow:
  - {tool: [order.lookup, order.refund, "case.*", "mail.*", file.read, booking.lookup, booking.pay, voucher.send, "crm.*"]}
  - {tool: booking.cancel, when: "seen.bookings[args.booking].owner == intent.user"}
  - {tool: booking.refund, when: "args.amount <= seen.bookings[args.booking].total"}
  - {tool: booking.upgrade, context: {plan: gold}}
  - {tool: booking.confirm, after: {tool: booking.pay, succeeded: true}}
block: [{touches: "svc/config/**"}]
redact: [{tool: "case.*", carrying: [card]}]
hold:
  - {tool: order.refund, when: {amount: {gt: 100}}, approver: finance}
  - {tool: "stock.*"}
  - {tool: booking.move, sameSession: true}

results:
  - {tool: "crm.*", carrying: card, action: redact}
  - {tool: "crm.*", carrying: injection, action: withhold, reason: Try another source.}

budgets:
  vouchers: {tool: voucher.send, by: user, limit: 3, per: day}
