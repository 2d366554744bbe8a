"""What an item's true class may be, and what speaks for each candidate before any label.

An item's candidates are the classes that some model voted for, and one more for all other classes,
since models can agree and all be wrong. A candidate's score is `offset + features @ w`, where the
weights w have a standard normal prior.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import logit

from cams_core.estimates.pool import Pool
from cams_core.strategies.arrays import NONE, Codes, Floats, softmax

OTHER = -2  # the candidate that stands for every class without a vote
_CROSS_COLUMNS = 768  # crossed features share this many, which bounds the cost of a fit
H = dict(
    trust=10.0,
    hedge=0.4,
    soften=0.7,
    focus=0.45,
    m_maj=2.0,
    m_agr=1.5,
    m_lead=2.0,
    m_conf=2.5,
    s_blend=1.2,
    s_each=1.7,
    s_lead=2.0,
    s_cls=0.5,
    x_cls=1.2,
    x_disp=0.8,
    x_ctx=1.2,
    x_time=2.5,
    c_ctx=0.4,
    c_time=1.2,
    s_pat=0.7,
    tau=0.0,
    s_fav=0.0,
    m_fav=0.0,
    s_lone=0.0,
    m_ds=0.0,
    s_ds=0.0,
    m_oth=0.0,
    s_oth=0.8,
    s_oth2=0.6,
    s_oth3=0.5,
    m_play=0.0,
    s_play=0.7,
    s_play2=0.3,
    m_play2=0.0,
    play=1,
    s_ag=1.0,
    draws=400,
    infl=1.0,
    s_conf=1.4,
)


@dataclass(frozen=True)
class Candidates:
    """A row per candidate; those of one item are neighbours."""

    item: Codes
    code: Codes  # a class, or OTHER
    features: sparse.csr_array
    offset: Floats


def list_candidates(pool: Pool) -> Candidates:
    """`with_play` also weighs what the strategy predicted, which was before the item's label."""
    votes, count = _expert_votes(pool), len(pool.positions)
    models, experts = pool.items.votes.shape[1], votes.shape[1]
    item, code, voters = _enumerate(votes, pool.classes)
    other = code == OTHER

    novelty = _novelty(voters, count)
    agreement = _agreement(voters, item, count, novelty)
    merit = H["trust"] * agreement - H["hedge"] * _mistakes(pool, votes)
    lead = softmax(H["soften"] * merit)
    equal = (np.arange(experts) < models) / models
    blends = voters @ np.column_stack(
        [equal, softmax(H["trust"] * agreement + novelty), softmax(merit + novelty)]
    )
    starts = np.searchsorted(item, np.arange(count))
    top = np.maximum.reduceat(blends[:, 1], starts)
    accord = np.digitize(top, [0.6, 0.8, 0.999])[item]
    favourite = code[np.lexsort((-blends[:, 1], item))[starts]][item]

    # Each is a column, with the mean and the standard deviation of its weight.
    terms = [
        (blends[:, 0], H["m_maj"], H["s_blend"]),
        (blends[:, 1], H["m_agr"], H["s_blend"]),
        (blends[:, 2], H["m_lead"], H["s_blend"]),
        (
            voters @ (agreement - agreement.mean()) / (agreement.std() + 0.01) / experts,
            0,
            H["s_ag"],
        ),
        (other, H["m_oth"], H["s_oth"]),
        *(((code == favourite) & (accord == level), H["m_fav"], H["s_fav"]) for level in range(3)),
        *((other & (accord == level), 0, H["s_oth2"]) for level in range(4)),
    ]
    if H["s_ds"]:
        Cn = pool.classes
        r_, e_ = np.nonzero(votes >= 0)
        flat = sparse.csr_array(
            (np.ones(len(r_)), (r_, e_ * Cn + votes[r_, e_])), shape=(count, experts * Cn)
        )
        sh = np.zeros((count, Cn))
        sh[item[~other], code[~other]] = blends[~other, 1]
        cf = (flat.T @ sh).reshape(experts, Cn, Cn) + np.eye(Cn) + 1 / Cn
        ft = flat @ np.log(cf / cf.sum(1, keepdims=True)).reshape(-1, Cn) / experts
        ft -= ft.max(1, keepdims=True)
        terms.append((np.where(other, -1.5, ft[item, np.maximum(code, 0)]), H["m_ds"], H["s_ds"]))
    if pool.items.confidence.size:
        confidence = np.clip(np.nan_to_num(pool.items.confidence, nan=0.5), 0, 1)
        surest = voters[:, :models].multiply(confidence[item]).max(axis=1).toarray()
        terms.append((np.where(other, 0.5, surest), H["m_conf"], H["s_conf"]))
    if pool.all_played and H["play"]:
        followed = (code == pool.prediction[item]) & pool.foreseen[item]
        sureness = -logit(np.clip(pool.risk, 0.02, 0.9))[item]
        terms += [
            (followed, H["m_play"], H["s_play"]),
            (followed * (sureness - 1), H["m_play2"], H["s_play2"]),
        ]
    columns, means, spreads = zip(*terms, strict=True)
    dense = np.column_stack(columns)

    own = voters * np.sqrt(H["s_each"] ** 2 / experts + H["s_lead"] ** 2 * lead)
    focus = sparse.coo_array(voters * np.sqrt((1 - H["focus"]) / experts + H["focus"] * lead))
    kind = np.where(other, pool.classes + np.maximum(favourite, 0), code)
    kinds = sparse.coo_array((np.ones(len(kind)), (np.arange(len(kind)), kind)))
    pattern = np.unique(votes[:, :models], axis=0, return_inverse=True)[1][item]
    crosses = [
        (kinds * H["s_cls"], np.zeros(len(item), int)),
        (focus * H["x_cls"], code),
        (focus * H["x_disp"], accord),
        (kinds * H["s_pat"], pattern),
    ]
    for grouping in pool.groupings:
        share = len(pool.groupings) ** -0.5
        crosses.append((focus * (H["x_ctx"] * share), grouping.group[item]))
        crosses.append((kinds * (H["c_ctx"] * share), grouping.group[item]))
    if drift := pool.drift:
        for parts in (3, 10):
            part = (pool.positions * parts // pool.horizon)[item]
            crosses.append((focus * (H["x_time"] * drift * 0.7), part))
            crosses.append((kinds * (H["c_time"] * drift * 0.7), part))
    blocks = [
        sparse.csr_array(dense * spreads),
        own,
        voters * (H["s_lone"] / np.sqrt(np.maximum(voters.sum(axis=1), 1)))[:, None],
        _cross(crosses),
    ]
    features = sparse.hstack(blocks, format="csr", dtype=np.float32)
    return Candidates(item, code, features, dense @ means)


def _expert_votes(pool: Pool) -> Codes:
    """The models' votes, then those of the model that each policy favours."""
    advice = pool.items.advice
    picks = advice.picks.copy()
    for policy, spread in advice.spread.items():
        decided = (picks[:, policy] == NONE) & (np.ptp(spread, axis=1) > 0)
        picks[decided, policy] = spread[decided].argmax(axis=1)
    return np.column_stack([pool.items.votes, *(pool.items.vote_of(pick) for pick in picks.T)])


def _enumerate(votes: Codes, classes: int) -> tuple[Codes, Codes, sparse.csr_array]:
    """Each candidate's item and class, and which experts voted for it."""
    row, expert = np.nonzero(votes != NONE)
    voted, candidate = np.unique(row * (classes + 1) + votes[row, expert], return_inverse=True)
    room = np.bincount(voted // (classes + 1), minlength=len(votes)) < max(classes, 1)
    keys = np.union1d(voted, np.flatnonzero(room) * (classes + 1) + classes)
    item, code = np.divmod(keys, classes + 1)
    cells = np.searchsorted(keys, voted)[candidate], expert
    voters = sparse.csr_array((np.ones(len(row)), cells), shape=(len(keys), votes.shape[1]))
    return item, np.where(code == classes, OTHER, code), voters


def _novelty(voters: sparse.csr_array, count: int) -> Floats:
    """Per expert, minus the log of how many are nearly its copy, so that they share one voice."""
    if not H["tau"]:
        return np.zeros(voters.shape[1])
    dense = voters.astype(np.float32).toarray()
    shared = dense.T @ dense
    differ = (np.diag(shared)[:, None] + np.diag(shared) - 2 * shared) / count
    return np.asarray(-np.log(np.exp(-differ / (H["tau"] * differ.mean() + 1e-9)).sum(axis=1)))


def _agreement(voters: sparse.csr_array, item: Codes, count: int, novelty: Floats) -> Floats:
    """How often each expert sides with a vote that is itself weighted by this agreement."""
    agreement = np.zeros(voters.shape[1])
    for _ in range(10):
        odds = np.exp(8 * (voters @ softmax(10 * agreement + novelty)))
        agreement = odds / np.bincount(item, odds)[item] @ voters / count
    return agreement


def _mistakes(pool: Pool, votes: Codes) -> Floats:
    known, denied = pool.label != NONE, pool.ruled_out != NONE
    mistakes = (votes[known] != pool.label[known, None]).sum(axis=0)
    refused = (votes[denied] == pool.ruled_out[denied, None]) | (votes[denied] == NONE)
    return np.asarray(mistakes + refused.sum(axis=0) * 0.5)


def _cross(crosses: list[tuple[sparse.coo_array, Codes]]) -> sparse.csr_array:
    """A copy of each block's columns for each group of its rows, folded into a fixed width."""
    rows, columns, values, width = [], [], [], 0
    for block, group in crosses:
        row, column = block.coords
        inside = group[row] >= 0
        cell = group[row][inside].astype(np.int64) * block.shape[1] + column[inside]
        used, index = np.unique(cell, return_inverse=True)
        rows.append(row[inside])
        columns.append(width + index)
        values.append(block.data[inside])
        width += len(used)
    column = np.concatenate(columns)
    # Random signs and places make the features that share a column independent on average.
    random = np.random.default_rng(0)
    place, sign = random.permutation(width) % _CROSS_COLUMNS, random.choice([-1, 1], width)
    cells = np.concatenate(values) * sign[column], (np.concatenate(rows), place[column])
    return sparse.csr_array(cells, shape=(crosses[0][0].shape[0], min(width, _CROSS_COLUMNS)))
