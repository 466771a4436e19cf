"""Changes modules as they are imported, or at once if they have been."""

import importlib.machinery
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

# Is given a module, and a function that runs the module's own source, which it need not call.
Hook = Callable[[ModuleType, Callable[[], None]], None]


class _Loader:
    """Loads a module through its hook, and is otherwise the module's own loader."""

    def __init__(self, own: Any, hook: Hook) -> None:
        self._own = own
        self._hook = hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ is not None:
            module.__loader__ = module.__spec__.loader = self._own
        self._hook(module, lambda: self._own.exec_module(module))


class _Finder:
    """Finds a hooked module wherever the other finders would."""

    def __init__(self) -> None:
        self.hooks: dict[str, Hook] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self.hooks:
            return None
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                spec.loader = _Loader(spec.loader, self.hooks[name])  # type: ignore[assignment]  # It has the rest by __getattr__.
                return spec
        return None


_FINDER = _Finder()


def add_hooks(hooks: dict[str, Hook]) -> None:
    """Have each module of these names go through its hook. One that has been imported goes through it now."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    new = {name: hook for name, hook in hooks.items() if name not in _FINDER.hooks}
    _FINDER.hooks.update(new)
    for name, hook in new.items():
        if name in sys.modules:
            hook(sys.modules[name], lambda: None)
