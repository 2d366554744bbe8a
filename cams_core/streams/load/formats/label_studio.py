"""Label Studio tasks: `data`, a prediction per `model_version`, and annotations as the label."""

from typing import Any

from cams_core.errors import InputError
from cams_core.streams.names import listed


def is_task(record: dict[str, Any]) -> bool:
    parts = (record.get("predictions"), record.get("annotations"))
    return isinstance(record.get("data"), dict) and (
        any(isinstance(part, list) for part in parts) or record.keys() <= {"id", "data"}
    )


def flatten(task: dict[str, Any], place: str) -> dict[str, Any]:
    # Label Studio renumbers tasks, so an id inside `data` is the user's own.
    row = ({"id": task["id"]} if "id" in task else {}) | task["data"]
    try:
        for index, prediction in enumerate(task.get("predictions") or [], 1):
            if isinstance(prediction, int):
                raise InputError(
                    f"{place}: this export has only the numbers of its predictions. "
                    "Export a snapshot that includes the predictions."
                )
            model = prediction.get("model_version") or f"model_{index}"
            row[f"pred_{model}"] = _choice(prediction, place)
            if prediction.get("score") is not None:
                row[f"conf_{model}"] = prediction["score"]
        for annotation in task.get("annotations") or []:
            if not annotation.get("was_cancelled") and (label := _choice(annotation, place)):
                row["label"] = label
    except (AttributeError, TypeError, KeyError):
        raise InputError(
            f"{place}: this is not a Label Studio task. Each prediction needs a `result` list "
            "whose entries have `value.choices`."
        ) from None
    return row


def _choice(answer: dict[str, Any], place: str) -> str | None:
    values = [result.get("value") or {} for result in answer.get("result") or []]
    choices = [str(choice) for value in values for choice in value.get("choices") or []]
    if len(choices) > 1:
        raise InputError(
            f"{place}: one answer has several choices ({listed(choices)}). "
            "Keep one question with one class for each item."
        )
    return choices[0] if choices else None
