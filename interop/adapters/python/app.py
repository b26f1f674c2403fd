"""What the examples in the docs take from the program around them."""

import importlib
import os

from chats import sign as until_signed
from shared import REFUND

__all__ = ["model", "until_signed"]

model = importlib.import_module(f"test_{os.environ['FRAMEWORK']}").Scripted(script=REFUND)
