"""`--config`: a command's sources and options, declared once in a TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Any

import click

from linker.cli.conventions import PATH
from linker.errors import InputError
from linker.tables import charsets


def _read_config(context: click.Context, _option: object, path: Path | None) -> None:
    """The file's values become the defaults, so a flag overrules them."""
    if path is None:
        return
    try:
        declared = tomllib.loads(charsets.text_of(path, "utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML ({error}); mend that line") from None
    parameters = {p.opts[0].lstrip("-"): p for p in context.command.params if p.name != "config"}
    context.default_map = {}
    for key, value in declared.items():
        if (parameter := parameters.get(key.replace("_", "-"))) is None:
            raise InputError(f"{path}: {key!r} is no option; use {', '.join(parameters)}")
        context.default_map[str(parameter.name)] = _as_typed(path, key, parameter, value)


def _as_typed(config: Path, key: str, parameter: click.Parameter, value: Any) -> Any:
    """The value as it would be typed after its flag. A table becomes pairs such as `name=Term`."""
    if isinstance(value, dict):
        value = [f"{name}={item}" for name, item in value.items()]
    items = value if isinstance(value, list) else [value]
    takes_several = parameter.multiple or parameter.nargs == -1
    is_flag = getattr(parameter, "is_flag", False)
    if (len(items) != 1 and not takes_several) or any(
        isinstance(i, bool) != is_flag for i in items
    ):
        wanted = (
            "true or false" if is_flag else "texts or numbers" if takes_several else "one value"
        )
        raise InputError(f"{config}: {key} takes {wanted}")
    texts = [_beside(config, parameter, str(item)) for item in items]
    return texts if takes_several else texts[0]


def _beside(config: Path, parameter: click.Parameter, text: str) -> str:
    """A relative path starts from the file's folder, wherever the command is run."""
    path = config.parent / os.path.expanduser(text)  # noqa: PTH111 (Path's raises for `~nobody`)
    is_folder_index = parameter.name == "index" and "://" not in text
    is_path = is_folder_index or isinstance(parameter.type, click.Path)
    return str(path) if is_path or (parameter.name == "encoder" and path.is_dir()) else text


config_option = click.option(
    "--config",
    type=PATH,
    is_eager=True,
    expose_value=False,
    callback=_read_config,
    help="A TOML file of `sources` and options. A flag overrules it.",
)
