"""A program that has the wheel and nothing else, for .ci/install."""

from bridle_client import Harness

harness = Harness(policy="guard.yaml")
small = harness.guard("order.refund", {"order": "A-1", "amount": 40})
large = harness.guard("order.refund", {"order": "A-2", "amount": 1250})
print(small["action"], large["action"], harness.audit.verify()["ok"])
