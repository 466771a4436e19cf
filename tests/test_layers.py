"""The modules of each library crate import one way."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

CRATES = Path(__file__).parent.parent / "crates"
LIBRARIES = [
    "zwrite-core",
    "zwrite-scene",
    "zwrite-raster",
    "zwrite-render",
    "zwrite-gl",
    "zwrite-io",
    "zwrite-mujoco",
    "zwrite",
]


def flattened(tree):
    """The paths that a `use` tree names, as tuples."""
    prefix, brace, rest = tree.strip().partition("{")
    if not brace:
        return [tuple(prefix.split(" as ")[0].split("::"))] if prefix else []
    paths, depth, part = [], 0, ""
    for letter in rest[: rest.rindex("}")] + ",":
        depth += {"{": 1, "}": -1}.get(letter, 0)
        if letter == "," and depth == 0:
            paths += [(*prefix.split("::")[:-1], *path) for path in flattened(part)]
            part = ""
        else:
            part += letter
    return paths


def sources(crate):
    """Each module's code without comments and tests, by the module's path."""
    root = CRATES / crate / "src"
    found = {}
    for file in root.rglob("*.rs"):
        module = tuple(part for part in file.relative_to(root).with_suffix("").parts if part not in ("mod", "lib"))
        if "tests" not in module:
            found[module] = re.sub(r"//.*", "", re.split(r"#\[cfg\(test\)\]\nmod tests", file.read_text())[0])
    return found


def imports(crate):
    """Pairs of a module and a module that defines something which it uses."""
    modules = sources(crate)

    def absolute(module, path):
        if path[0] == "super":
            return absolute(module[:-1], path[1:]) if path[1] == "super" else module[:-1] + path[1:]
        return path[1:] if path[0] == "crate" else module + path if (*module, path[0]) in modules else None

    named = {}
    for module, code in modules.items():
        trees = re.findall(r"(?m)^ *(?:pub\S* )?use ([\w:{},*\s]+);", code)
        trees += re.findall(r"\b(?:crate|super)(?:::\w+)+\b(?!::)", code)
        named[module] = [full for tree in trees for path in flattened(tree) if (full := absolute(module, path))]

    def home(path):
        module = max((path[:length] for length in range(len(path) + 1) if path[:length] in modules), key=len)
        name = path[len(module) : len(module) + 1]
        return next((home(other) for other in named[module] if other[-1:] == name and other != path), module)

    return {(module, home(path)) for module, paths in named.items() for path in paths}


@pytest.mark.parametrize("crate", LIBRARIES)
def test_no_folders_or_files_import_each_other(crate):
    needs = defaultdict(set)
    for user, used in imports(crate):
        # Two modules are compared where their paths part. A parent and its child are one stage.
        parting = next((place + 1 for place, (a, b) in enumerate(zip(user, used, strict=False)) if a != b), None)
        if parting:
            needs["::".join(user[:parting])].add("::".join(used[:parting]))
    assert needs
    graphlib.TopologicalSorter(needs).prepare()
