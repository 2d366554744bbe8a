"""Classifiers from the transformers library, which is an optional extra."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

from cams_core.errors import InputError

_ZERO_SHOT = "zero-shot-classification"
_TASKS = {
    "ForSequenceClassification": "text-classification",
    "ForImageClassification": "image-classification",
    "ForAudioClassification": "audio-classification",
}
_KINDS = {
    "TextClassificationPipeline": "text",
    "ZeroShotClassificationPipeline": "text",
    "ImageClassificationPipeline": "image",
    "AudioClassificationPipeline": "audio",
}
_OPTIONAL = ("timm", "torchvision", "torchaudio", "sentencepiece")
_LONGEST_INPUT = 512  # tokens, where neither the tokenizer nor the model states a limit


def load_pipeline(model_id: str, classes: Sequence[str] = ()) -> Any:
    """From the Hugging Face Hub or a folder. An entailment model chooses among `classes`."""
    try:
        import torch  # noqa: F401 (transformers imports without it, and fails later)
        import transformers
    except ImportError as error:
        raise InputError(
            f"hf:{model_id} needs {error.name}. Install the extra: pip install 'cams[hf]'."
        ) from error
    try:
        config = transformers.AutoConfig.from_pretrained(model_id, trust_remote_code=False)
        task = _task(model_id, config, classes)
        options = {"candidate_labels": list(classes)} if task == _ZERO_SHOT else {}
        pipeline: Any = partial(transformers.pipeline, trust_remote_code=False)
        return pipeline(task, model=model_id, **options)
    except InputError:
        raise
    except (OSError, ValueError, ImportError) as error:
        cause = " ".join(str(error).split())[:300]
        if missing := _missing_packages(error):
            raise InputError(
                f"hf:{model_id} needs {' and '.join(missing)}, which the hf extra leaves out. "
                f"Install: pip install {' '.join(missing)}."
            ) from error
        raise InputError(
            f"hf:{model_id} cannot be loaded. Check the name and the connection. {cause}"
        ) from error


def kind_taken(model: object) -> str | None:
    """text, image or audio for a classifying pipeline, and None for anything else."""
    return next((_KINDS[c.__name__] for c in type(model).__mro__ if c.__name__ in _KINDS), None)


def run(pipeline: Any, contents: list[Any]) -> Any:
    """The pipeline's outputs for a batch of texts, pictures or sound clips."""
    options: dict[str, Any] = {}
    if kind_taken(pipeline) == "text":
        # Texts of several lengths can share a batch only if the tokenizer can pad them.
        options["batch_size"] = len(contents) if pipeline.tokenizer.pad_token else 1
        if pipeline.task != _ZERO_SHOT:  # which cuts long texts by itself
            options |= {"truncation": True, "max_length": _longest_input(pipeline)}
    elif kind_taken(pipeline) == "image":
        options["batch_size"] = len(contents)
    return pipeline(contents, **options)


def _missing_packages(error: Exception) -> list[str]:
    """Those that only some models need, and that the error names."""
    named = [name for name in _OPTIONAL if name in str(error).lower()]
    return [name for name in named if not find_spec(name)] if isinstance(error, ImportError) else []


def _longest_input(pipeline: Any) -> int:
    """The most tokens that both the tokenizer and the model allow."""
    positions = getattr(pipeline.model.config, "max_position_embeddings", None) or -1
    embeddings = getattr(pipeline.model.base_model, "embeddings", None)
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    if padding is not None:  # RoBERTa and its kin number the positions from after this one
        positions -= padding + 1
    # For no limit, XLNet says -1 and a tokenizer says 10^30.
    limits = [each for each in (positions, pipeline.tokenizer.model_max_length) if 0 < each < 10**9]
    return min(limits, default=_LONGEST_INPUT)


def _task(model_id: str, config: Any, classes: Sequence[str]) -> str:
    architecture = next(iter(config.architectures or []), "")
    task = next((task for head, task in _TASKS.items() if head in architecture), None)
    if "timm" in config.model_type:
        task = "image-classification"
    if task is None:
        raise InputError(
            f"hf:{model_id} is a {architecture or config.model_type} model, with no trained "
            "classifier. Choose a text, image or audio classifier, or wrap it in a function."
        )
    if task == "text-classification" and _is_sound_model(config):
        return "audio-classification"
    entails = any(str(name).lower().startswith("entail") for name in config.id2label.values())
    own = {str(name).lower() for name in config.id2label.values()}
    return _ZERO_SHOT if entails and {name.lower() for name in classes} - own else task


def _is_sound_model(config: Any) -> bool:
    """Wav2Vec2 and its kin name their head as text models do."""
    from transformers import MODEL_FOR_AUDIO_CLASSIFICATION_MAPPING

    return type(config) in MODEL_FOR_AUDIO_CLASSIFICATION_MAPPING
