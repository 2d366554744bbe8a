"""The JSON that the routes take and give."""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from cams_core.session.queries import Query
from cams_core.session.session import Session

# With a constraint, pydantic also refuses half a surrogate pair, which JSON can spell.
_Text = Annotated[str, Field(min_length=1)]


class QueryKey(BaseModel):
    """Other fields are passed over, so a query can be sent back as it came."""

    model_config = ConfigDict(strict=True)

    query_id: int
    opening: int = Field(0, description="As the query gave it. It goes up with each undo.")


class Label(QueryKey):
    """Give either `label` or `correct`."""

    label: _Text | int | None = Field(None, description="A class, which may be a new one.")
    correct: bool | None = Field(None, description="Whether the prediction is right.")


class OpenQuery(BaseModel):
    query_id: int
    opening: int
    round: int
    item_id: str
    model: str | None
    prediction: str | None
    probability: float = Field(description="The chance with which this round was asked about.")
    annotator: str
    right_wrong: bool = Field(description="The strategy needs only `correct`.")
    second_opinion: bool
    item: dict[str, Any] = Field(description="The item's row. It never holds `label`.")
    classes: list[str]
    guidelines: str


class Decision(BaseModel):
    item_id: str
    model: str | None = Field(description="Null, with `prediction`, where no model answered.")
    prediction: str | None
    queried: bool = Field(description="Whether the item was queued for a person.")


class Problem(BaseModel):
    detail: str


def open_query(session: Session, query: Query | None) -> OpenQuery | None:
    if query is None:
        return None
    with session.view() as view:
        return OpenQuery(
            **asdict(query),
            query_id=query.id,
            item=session.item(query.round),
            classes=session.classes,
            guidelines=view.guidelines,
        )
