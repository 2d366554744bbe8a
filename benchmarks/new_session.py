"""Times `cams new` on a large CSV file, as a ratio to `pandas.read_csv` of the same file.

python -m benchmarks.new_session [--items 1000000] [--models 20] [--classes 10] [--text]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import click
import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

# Each runs in a fresh process. `work` starts after the imports, `whole` includes them.
_MEASURED = """
import json, resource, sys, time
file, db = sys.argv[1:]
{imports}
start = time.process_time()
{work}
end = time.process_time()
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
mib = peak / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps(dict(work=end - start, whole=end, mib=mib)))
"""
_CAMS = "from cams_core import Store, read_stream; from cams_core.cli import main"
JOBS = {
    "pandas.read_csv": ("import pandas", "pandas.read_csv(file)"),
    "read_stream": (_CAMS, "read_stream(file)"),
    "cams new": (_CAMS, "main(['new', 'big', file, '--db', db], standalone_mode=False)"),
}


def write_file(path: Path, items: int, models: int, classes: int, text: bool) -> None:
    """In parts, since a child process starts from its parent's peak memory."""
    random = np.random.default_rng(0)
    names = pa.array([f"class_{code}" for code in range(classes)])
    with path.open("wb") as file:
        for start in range(0, items, 50_000):
            rows = np.arange(start, min(start + 50_000, items))
            truth = random.integers(classes, size=len(rows))
            columns = {"id": pa.array(rows), "label": names.take(truth)}
            if text:
                columns["text"] = pa.array([f'Item {row} says, "this is my text"' for row in rows])
            for model in range(models):
                guess = random.integers(classes, size=len(rows))
                right = random.random(len(rows)) < 0.8
                columns[f"pred_m{model}"] = names.take(np.where(right, truth, guess))
            options = arrow_csv.WriteOptions(
                include_header=not start, quoting_style="needed" if text else "none"
            )
            arrow_csv.write_csv(pa.table(columns), file, options)


def measure(job: str, file: Path, db: Path) -> dict[str, float]:
    imports, work = JOBS[job]
    command = [sys.executable, "-c", _MEASURED.format(imports=imports, work=work), file, db]
    printed = subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout
    return dict(json.loads(printed.splitlines()[-1]))


@click.command()
@click.option("--items", default=1_000_000)
@click.option("--models", default=20)
@click.option("--classes", default=10)
@click.option("--text", is_flag=True, help="Add a text column, and put every word in quotes.")
@click.option("--repeats", default=3)
def main(items: int, models: int, classes: int, text: bool, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        file = Path(name) / "stream.csv"
        write_file(file, items, models, classes, text)
        print(f"{items:,} items × {models} models, {file.stat().st_size / 2**20:.0f} MiB; CPU time")
        runs = [
            {job: measure(job, file, Path(name) / f"{repeat}.db") for job in JOBS}
            for repeat in range(repeats)
        ]
    medians = {
        job: {key: median(run[job][key] for run in runs) for key in runs[0][job]} for job in JOBS
    }
    base = medians["pandas.read_csv"]
    for job, got in medians.items():
        print(
            f"{job:<16}{got['work']:6.2f} s {got['work'] / base['work']:5.2f} ×   with imports "
            f"{got['whole']:6.2f} s {got['whole'] / base['whole']:5.2f} ×   {got['mib']:5.0f} MiB"
        )


if __name__ == "__main__":
    main()
