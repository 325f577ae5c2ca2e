"""Python imports this at start-up, which brings specdeck's import check into every process that a test starts."""

import os
import sys
from importlib.machinery import PathFinder

import specdeck_origins

# This module hides any other of its name, such as Debian's or one that starts a coverage tool.
hidden = PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != specdeck_origins.FOLDER])
if hidden and hidden.loader and "specdeck_origins" not in specdeck_origins.read(str(hidden.origin)):
    module = type(sys)(__name__)
    module.__file__, module.__spec__ = hidden.origin, hidden
    sys.modules[__name__] = module
    hidden.loader.exec_module(module)

# unittest has no plug-ins, so ours comes in here.
if "SPECDECK_UNITTEST" in os.environ and PathFinder.find_spec("specdeck_unittest"):
    __import__("specdeck_unittest")
