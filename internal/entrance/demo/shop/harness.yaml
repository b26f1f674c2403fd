apiVersion: bridle/v1
kind: Harness
metadata:
  name: shop-support

# The script gets the total wrong every time, so the run ends with a person.
models:
  provider: scripted
  default: script
  replies:
    - output: {netCents: 9000, taxCents: 1800, totalCents: 18000}

tasks:
  invoice: {prompt: invoice@1, input: str, output: Invoice}

validation:
  max_repairs: 1
  on_failure: escalate
  approver: finance
  rules:
    - id: adds-up
      when: output.netCents + output.taxCents != output.totalCents
      message: net and tax must add up to the total
