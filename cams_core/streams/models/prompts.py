"""Writes the message that asks a language model for an item's class."""

import base64
import io
import re
from collections.abc import Sequence
from typing import Any

from cams_core.errors import InputError, Remedy
from cams_core.streams.models.inputs import Inputs
from cams_core.streams.names import listed, name_key
from cams_core.streams.table import as_text

# Other braces, such as those of an example in JSON, are left alone.
_FIELD = re.compile(r"\{(\w(?:[\w .-]*\w)?)\}")
_INSTRUCTIONS = "Classify the item below."
_REQUEST = 'The classes are: {classes}.\nReply with JSON alone, in the form {"label": "CLASS"}.'


class Prompt:
    """A template in which `{classes}` and each `{column}` are filled in.

    One that names no column is taken as instructions, and the item and the classes follow it.
    """

    def __init__(
        self, template: str | None, classes: Sequence[str], inputs: Inputs, title: str
    ) -> None:
        self._template, self._classes = template or _INSTRUCTIONS, ", ".join(classes)
        known = {name_key(name): name for name in inputs.frame if name != "audio"}
        fields = [name for name in _FIELD.findall(self._template) if name_key(name) != "classes"]
        if missing := [name for name in fields if name_key(name) not in known]:
            raise InputError(
                f"The prompt of the {title} asks for {listed(missing)}, and the items have "
                f"{listed(known.values(), 20)}. Use those names, or {{classes}}.",
                Remedy("prompt"),
            )
        self._fields = {name: known[name_key(name)] for name in fields}
        self.columns = list(dict.fromkeys(self._fields.values()))  # those that the model sees
        if not fields:
            self.columns = [inputs.kind] if inputs.kind in ("text", "image") else inputs.context
        if not self.columns:
            inputs.require("text", title)

    def content(self, inputs: Inputs, row: int) -> str | list[dict[str, Any]]:
        """The content of the user's message. A picture is sent as a part of its own."""
        cells = {name: as_text(inputs.cell(name, row)) or "" for name in self.columns}
        has_picture = cells.pop("image", None) is not None

        def filled(template: str) -> str:  # in one pass, so braces in an item's text stay text
            return _FIELD.sub(
                lambda field: (
                    cells.get(self._fields[field[1]], "")
                    if field[1] in self._fields
                    else self._classes
                ),
                template,
            )

        text = filled(self._template)
        if not self._fields:
            item = cells.get("text", "\n".join(f"{name}: {cell}" for name, cell in cells.items()))
            shown = [] if has_picture else [f"<item>\n{item}\n</item>"]
            text = "\n\n".join([text, *shown, filled(_REQUEST)])
        if not has_picture:
            return text
        picture = {"url": _data_url(inputs.content("image", row))}
        return [{"type": "text", "text": text}, {"type": "image_url", "image_url": picture}]


def _data_url(picture: Any) -> str:
    picture.thumbnail((2048, 2048))
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
