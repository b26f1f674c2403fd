# The connector binds credit.issue to its action policy. Every other tool is blocked.
name: returns-desk
agent: returns-agent
tools:
  credit.issue: {class: payments, reversible: false}
budgets:
  credit: {tool: credit.issue, sum: amount, limit: 5000, per: day}
