"""Sets up zwrite's stand-ins as Python starts, and then runs the sitecustomize that this one hides, if there is one."""

import importlib
import importlib.util
import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [path for path in sys.path if os.path.abspath(path) != _folder]

# A child may be another installation of Python, which has no zwrite.
if importlib.util.find_spec("zwrite"):
    from zwrite._stand_in import NAMES, VARIABLE, install

    install([name for name in NAMES if name in os.environ.get(VARIABLE, "").split(",")])

_this = sys.modules.pop(__name__)
if importlib.util.find_spec(__name__):
    importlib.import_module(__name__)
else:
    sys.modules[__name__] = _this
