"""The long run of the stateful test over ask, tell, skip, undo, add and reopen.

python -m benchmarks.any_order [--examples 200] [--steps 50]
"""

import click
from hypothesis import HealthCheck, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.session.test_any_order import Team


@click.command(help=__doc__)
@click.option("--examples", default=200)
@click.option("--steps", default=50)
def main(examples: int, steps: int) -> None:
    long = settings(
        max_examples=examples,
        stateful_step_count=steps,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Team, settings=long)
    click.echo(f"No fault in {examples:,} runs of up to {steps} steps.")


if __name__ == "__main__":
    main()
