"""An editable install finds every file, so it hides what pyproject.toml would leave out of the wheel."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_file_of_the_package_goes_into_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
    shipped = set()
    for folder in [each.parent for each in (ROOT / "bdi").rglob("__init__.py")]:
        package = ".".join(folder.relative_to(ROOT).parts)
        for pattern in ("*.py", *settings["package-data"].get(package, ())):
            shipped.update(folder.glob(pattern))
    present = [path for path in (ROOT / "bdi").rglob("[!.]*") if path.is_file()]
    assert [path for path in present if path not in shipped and "__pycache__" not in path.parts] == []
