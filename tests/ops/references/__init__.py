"""The NumPy functions that the specs' `numpy` expressions call. None of them uses Eagerly."""

import importlib
import inspect
import pkgutil

FUNCTIONS = {}
for _found in pkgutil.iter_modules(__path__):
    _module = importlib.import_module(f"{__name__}.{_found.name}")
    for _name, _function in inspect.getmembers(_module, inspect.isfunction):
        if not _name.startswith("_") and _function.__module__ == _module.__name__:
            assert _name not in FUNCTIONS, f"two references are named {_name}"
            FUNCTIONS[_name] = _function
