"""Settings from a TOML file and `section.key=value` overrides."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pers.errors import PersError
from pers.settings import Settings


def load_settings(config: Path | None = None, overrides: Iterable[str] = ()) -> Settings:
    values = _read(config) if config else {}
    for override in overrides:
        _apply(values, override)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc']))}: "
            + ("no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        ]
        raise PersError("The settings are not valid. " + "; ".join(problems)) from None


def _read(config: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(config.read_text("utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise PersError(f"Cannot read {config} as UTF-8 TOML: {error}") from None


def _apply(values: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    if not equals:
        raise PersError(f"`--set {override}` needs the form section.key=value.")
    *sections, name = key.strip().split(".")
    for section in sections:
        values = values.setdefault(section, {})
    # Scalars stay text, which pydantic converts by the setting's type: `007` can remain a name.
    values[name] = tomllib.loads(f"v = {text}")["v"] if text.startswith(("[", "{")) else text
