"""The flags that describe `--model NAME=openai:MODEL`."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from cams_core.cli.input_options import Command

_PREFIX = "openai:"
_NUMBER = r"\$?(\d+(?:[.,]\d+)?|\.\d+)"


def _prices(text: str) -> tuple[float, ...]:
    """`0.15/0.6`, `0,15/0,6` or `0.15,0.6`."""
    text = text.replace(" ", "")
    separator = "," if "/" not in text and text.count(",") == 1 and "." in text else "/"
    if not (pair := re.fullmatch(_NUMBER + separator + _NUMBER, text)):
        raise ValueError("it takes two prices with a slash between them, such as 0.15/0.60")
    return tuple(float(each.replace(",", ".")) for each in pair.groups())


def _prompt(text: str) -> str:
    return Path(text[1:]).read_text("utf-8-sig") if text.startswith("@") else text


def _request_fields(text: str) -> dict[str, Any]:
    if not isinstance(fields := json.loads(text), dict):
        raise ValueError('it takes a JSON object, such as {"seed": 1}')
    return fields


def _yes_or_no(text: str) -> bool:
    return bool(click.BOOL.convert(text, None, None))


# A flag → its argument of LanguageModel, what it takes, how to read that, and its help.
_FLAGS: dict[str, tuple[str, str, Callable[[str], Any], str]] = {
    "base-url": ("base_url", "URL", str, "An OpenAI-compatible server, for openai: models."),
    "key-env": ("key_env", "VARIABLE", str, "The variable with its key, if not OPENAI_API_KEY."),
    "prompt": ("prompt", "TEXT|@FILE", _prompt, "A template with {text}, {classes} or {COLUMN}."),
    "price": ("prices", "IN/OUT", _prices, "The prices of a million input and output tokens."),
    "constrain": ("constrain", "yes|no", _yes_or_no, "With no, it may reason before it answers."),
    "max-tokens": ("max_tokens", "N", int, "The longest reply. By default 1,024 tokens."),
    "timeout": ("timeout", "SECONDS", float, "How long to wait for a reply. By default 60."),
    "request": ("options", "JSON", _request_fields, "More fields to send with each request."),
}


def language_model_options(command: Command) -> Command:
    """Each flag applies to all the language models, or with `NAME=` to one."""
    for flag, (keyword, takes, _, help) in reversed(_FLAGS.items()):
        option = click.option(
            f"--{flag}", f"llm_{keyword}", metavar=f"[NAME=]{takes}", multiple=True, help=help
        )
        command = option(command)
    return command


def with_language_models(addresses: dict[str, str], flags: dict[str, Any]) -> dict[str, Any]:
    """The addresses, with a LanguageModel for each `openai:`. Takes its flags out of `flags`."""
    from cams_core.streams.models import LanguageModel

    settings: dict[str, dict[str, Any]] = {
        name: {} for name, address in addresses.items() if address.startswith(_PREFIX)
    }
    for flag, (keyword, _, read, _) in _FLAGS.items():
        for given in flags.pop(f"llm_{keyword}"):
            name, equals, value = given.partition("=")
            is_for_one = bool(equals) and (name in addresses or flag == "price")
            if not settings or (is_for_one and name not in settings):
                raise click.UsageError(
                    f"--{flag} is for a model given as {name if is_for_one else 'NAME'}"
                    f"={_PREFIX}MODEL, and there is none."
                )
            try:
                setting = read(value if is_for_one else given)
            except (ValueError, OSError, click.BadParameter) as error:
                raise click.BadParameter(str(error), param_hint=f"--{flag}") from None
            if is_for_one:
                settings[name][keyword] = setting
            else:
                for each in settings.values():
                    each.setdefault(keyword, setting)
    return addresses | {
        name: LanguageModel(addresses[name].removeprefix(_PREFIX), **each)
        for name, each in settings.items()
    }
