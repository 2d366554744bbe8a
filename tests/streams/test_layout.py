import pyarrow as pa

from cams_core.strategies.arrays import NONE, NOT_RUN
from cams_core.strategies.batch import Batch
from cams_core.streams.layout import Layout

LAYOUT = Layout(("a", "b"), ("no", "yes"))


def coded(a, b):
    votes = {"pred_a": pa.array(a, pa.int16()), "pred_b": pa.array(b, pa.int16())}
    return pa.table({"id": list(map(str, range(len(a)))), **votes})


def test_a_model_that_was_not_run_differs_from_one_that_gave_no_answer():
    table = coded([0, 1, 1], [NOT_RUN, NONE, 0])
    batch = LAYOUT.to_batch(table)
    assert batch.votes[:, 1].tolist() == [NONE, NONE, 0]
    assert batch.ran[:, 1].tolist() == [False, True, True]
    joined = Batch.join([LAYOUT.to_batch(coded([0], [1])), batch[:2]])
    assert joined.ran[:, 1].tolist() == [True, False, True]
    assert LAYOUT.to_frame(table)["pred_b"].isna().tolist() == [True, True, False]
