"""The round robin of agnostic active learners, from Langford's "Model Selection in Exploration".

Round t belongs to family t mod |M|, which alone may ask and alone learns. Once every family has one
survivor, or half the stream has gone, one last contest is held among all the survivors.

>>> from cams_core.strategies import example
>>> robin = AalRoundRobinSelector(example.setup(models=4, families=((0, 1), (2, 3))))
>>> robin.select(example.items([[0, 1, 0, 1]] * 2), example.run_state(t=1)).model_weights
array([[0. , 0. , 0.5, 0.5],
       [0.5, 0.5, 0. , 0. ]])
"""

import numpy as np

from cams_core.strategies.aal import Contest
from cams_core.strategies.arrays import NONE, Flags, Floats
from cams_core.strategies.base import Feedback, RunState, Setup
from cams_core.strategies.batch import Batch
from cams_core.strategies.choices import least_loss, members, shares, without_policies
from cams_core.strategies.joined import Choice
from cams_core.strategies.random_sampling import LeaderSelector


class AalRoundRobinSelector(LeaderSelector):
    """Whoever's turn it is, it follows the survivor with the fewest mistakes on all labels."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.heats = [Contest(each, setup.delta) for each in members(setup.families, setup.models)]
        self.final = self.heats[0] if len(self.heats) == 1 else None

    def select(self, batch: Batch, run_state: RunState) -> Choice:
        rounds = run_state.rounds(len(batch))
        by_family = np.array([heat.survivors for heat in self.heats])
        survivors = self.final.survivors if self.final else by_family.max(axis=0)
        in_turn = by_family[rounds.astype(int) % len(self.heats)]
        asking = np.where(self._in_final(rounds)[:, None], survivors, in_turn)
        model = least_loss(self.mistakes, survivors, batch, run_state)
        return without_policies(model, shares(asking), batch)

    def learn(self, feedback: Feedback) -> None:
        super().learn(feedback)
        brought = feedback.model == NONE  # such a label belongs to no round, so to every family
        t = 0 if brought else feedback.position + 1
        if self._in_final(np.array([t], float))[0]:
            entrants = np.array([heat.survivors for heat in self.heats]).any(axis=0)
            self.final = self.final or Contest(np.asarray(entrants), self.setup.delta)
            self.final.add(feedback.losses)
            return
        for heat in self.heats if brought else [self.heats[t % len(self.heats)]]:
            heat.add(feedback.losses)

    def _in_final(self, rounds: Floats) -> Flags:
        settled = self.final is not None or all(heat.survivors.sum() == 1 for heat in self.heats)
        return (rounds > self.setup.horizon / 2) | settled
