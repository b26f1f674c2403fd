agent: shop-support
provenance: balanced
internal: [shop.example]

tools:
  mail.send: {destinations: [to]}
  order.refund: {class: payments, reversible: false}
  stock.count: {ignore: [remark]}
  file.read: {paths: path}

allow: [{tool: [order.lookup, order.refund, "case.*", "mail.*", file.read]}]
block: [{touches: "svc/config/**"}]
redact: [{tool: "case.*", carrying: [card]}]
hold:
  - {tool: order.refund, when: {amount: {gt: 100}}, approver: finance}
  - {tool: "stock.*"}
