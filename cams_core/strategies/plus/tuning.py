"""The one set of settings that cams-plus uses on every stream. Scores are in log-odds."""

from dataclasses import dataclass


@dataclass
class Tuning:
    # Ranking the experts: by agreement with the others, less a step for each labelled mistake.
    trust: float = 10.0
    hedge: float = 0.4
    soften: float = 0.7
    focus: float = 0.45
    # Prior means of three blends of the votes, and of the cues.
    majority: float = 2.0
    agreed: float = 1.2
    leader: float = 2.5
    cue_means: tuple[float, ...] = (1.0, 3.5, 1.0)
    # Prior variances of the weights that hold on every item.
    blend_variance: float = 1.5
    cue_variance: float = 2.0
    each_variance: float = 3.0
    leader_variance: float = 4.0
    # Prior variances of an expert's weight, and of a class's score, from place to place.
    expert_class: float = 2.5
    expert_pattern: float = 0.7
    expert_context: float = 2.5
    expert_time: float = 6.0
    class_bias: float = 0.5
    class_pattern: float = 2.0
    class_context: float = 0.3
    class_time: float = 1.5
    # How fast likeness fades.
    pattern_decay: float = 4.5
    context_decay: float = 0.5
    time_span: float = 0.12
    least_drift: float = 0.03
    # Answers.
    noise: float = 2.5
    slip: float = 0.02
    # Asking.
    sharpness: float = 2.0
    doubt: float = 1.0
    own: float = 1.5
    audit: float = 0.2
    early: float = 0.55
    late: float = 3.0


TUNING = Tuning()
