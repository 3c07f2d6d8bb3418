"""The light package's list of files is whole. The stack tests install it."""

import ast
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[3]
LIGHT, FULL = (tomllib.loads((folder / "pyproject.toml").read_text()) for folder in (ROOT / "client", ROOT))


def test_both_packages_have_one_version():
    assert LIGHT["project"]["version"] == FULL["project"]["version"]


def test_its_modules_import_none_that_it_lacks():
    modules = {}
    for source, place in LIGHT["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"].items():
        source = ROOT / "client" / source
        for file in source.rglob("*.py") if source.is_dir() else source.parent.glob(source.stem + ".py"):
            path = Path(place, file.relative_to(source)).with_suffix("")
            modules[".".join(path.parts).removesuffix(".__init__")] = file

    imported = {
        node.module
        for file in modules.values()
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("heldout")
    }

    assert imported - modules.keys() == {"heldout.cli.full"}
