import re

import pytest

from tests.serving import ROOT
from tests.streams.reading.samples import quiet, read

PAGE = (ROOT / "docs" / "input.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```(csv|jsonl?)\n(.*?)```", PAGE, re.DOTALL)


@quiet
@pytest.mark.parametrize(("suffix", "text"), EXAMPLES, ids=[suffix for suffix, _ in EXAMPLES])
def test_each_example_gives_its_two_models(suffix, text):
    assert read(text, f"example.{suffix}").models == ["bert", "gpt"]
