from click.testing import CliRunner

from benchmarks import quality
from tests.made_streams import make_frame


def test_the_tables_are_written_and_the_rest_of_the_page_is_kept(tmp_path, monkeypatch):
    make_frame(40).drop(columns="text").to_parquet(tmp_path / "small.parquet")
    page = tmp_path / "page.md"
    page.write_text("<!-- errors -->\n<!-- end -->\nkept\n<!-- trials -->\nstale\n<!-- end -->\n")
    monkeypatch.setattr(quality, "PAGE", page)
    words = [str(tmp_path), "--shuffles=1", "--repeats=1", "--write"]
    CliRunner().invoke(quality.main, words, catch_exceptions=False)
    errors, trials = page.read_text().split("kept")
    assert "| small |" in errors
    assert "copies of the worst model" in trials
    assert "stale" not in trials
