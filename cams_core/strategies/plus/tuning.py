"""The one set of settings that cams-plus uses on every stream. Scores are in log odds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """Changing a value changes which rounds are asked about, so measure it on every stream."""

    # An expert's merit: its agreement with the others, less a step for each labeled mistake.
    trust: float = 8.5
    hedge: float = 0.55
    policy_bonus: float = 2.0
    muting: float = 7.0  # how fast an expert's scale falls while it agrees less than usual
    # Prior means: of three blends of the votes, and of the cues.
    majority: float = 1.3
    independent: float = 1.6
    leader: float = 3.3
    disagreement_power: float = 0.4  # the blends grow with this power of the disagreement
    peak: float = 3.3
    sure: float = 2.0
    rare: float = 0.1
    wording: float = 1.5
    ridge: float = 1.0  # this and the next shape the independent blend
    baseline: float = 0.5
    # Prior variances of the weights that hold on every item.
    blend_variance: float = 1.3
    cue_variance: float = 0.9
    each_variance: float = 0.7
    leader_variance: float = 6.5
    focus: float = 1.3  # how much more the leading experts' weights vary between items
    # Prior variances of an expert's weight, and of a class's bias, between items.
    expert_class: float = 0.6
    expert_pattern: float = 1.0
    expert_numbers: float = 2.3
    expert_categories: float = 6.0
    expert_text: float = 5.0
    expert_time: float = 24.0
    class_bias: float = 0.1
    class_pattern: float = 3.0
    class_context: float = 0.5
    class_time: float = 1.7
    steadiness: float = 2.5  # how many labels it takes to move those variances
    # How fast similarity fades.
    pattern_decay: float = 3.4
    numbers_decay: float = 3.0
    text_decay: float = 2.0
    time_decay: float = 5.0
    # Answers.
    noise: float = 2.5  # the variance of a margin that nothing explains
    slip: float = 0.025  # the chance that an answer says nothing
    alarm: float = 12.0  # the odds of a change at which the weights start to vary with time
    # Asking.
    sharpness: float = 1.9  # the chance of a query goes with this power of its gain
    upset: float = 2.0  # and the gain with this power of the chance of a surprise
    own: float = 0.12  # the item's own weight in its gain, beside the reference items'
    audit: float = 0.14  # this and the next are shares of the budget, see pace.py
    watch: float = 0.06
    early: float = 0.85  # the rest falls off along the stream as x^-early · e^(-fade · x)
    fade: float = 7.0
    # After a change.
    hurry: float = 0.3  # the share of the labels left that is brought forward
    hurry_rounds: float = 150.0  # over about so many rounds
    aging: float = 0.3  # earlier labels count as older by this share of the horizon
    kept_mistakes: float = 3.0  # the most by which an expert's earlier mistakes exceed the best's
    past_items: float = 20.0  # the earlier agreement counts as so many items beside the new ones


TUNING = Tuning()
