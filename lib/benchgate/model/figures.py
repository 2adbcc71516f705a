"""Tables, curves and pictures that a track hands to the reports, as plain JSON values."""

import base64
import io
import math
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# "neither" is for a signed figure, such as a bias: it has no best value and no verdict.
Better = Literal["lower", "higher", "neither"]


def plain(value: Any) -> Any:
    """Built-in types for numpy's, and None for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(element) for element in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


Numbers = Annotated[list[float | None], BeforeValidator(plain)]


class Spread(BaseModel):
    """A mean over seeds, and their standard deviation."""

    mean: float
    sd: float


class Several(BaseModel):
    """Figures that share a cell, as in ADE/FDE. They have two decimals, and each has its best."""

    parts: list[float | Spread]


Cell = str | int | float | Spread | Several | None


class Table(BaseModel):
    """Rows of text and numbers; None is a value that was not measured.

    The reports mark the best value in each column that `better` names.
    """

    title: str
    columns: list[str]
    rows: Annotated[list[list[Cell]], BeforeValidator(plain)]
    better: dict[str, Better] = {}


class Curve(BaseModel):
    """One case's line. A track's curves with the same title and axes share a chart.

    Text for `x` makes it a bar chart. `x_mark` draws a vertical line, such as the basin,
    which `x_mark_label` names. With `metric`, each point is also a row of the TSV, named
    `<metric>_<x>`, in `unit`.
    """

    title: str
    x_label: str
    y_label: str
    x: Annotated[list[float | None] | list[str], BeforeValidator(plain)]
    y: Numbers
    x_mark: float | None = None
    x_mark_label: str | None = None
    log_x: bool = False
    metric: str | None = None
    unit: str = ""


class Picture(BaseModel):
    """A PNG for the page. `item` is the id of the item that it shows."""

    caption: str
    item: str | None = None
    png_base64: Annotated[str, Field(pattern=r"^[A-Za-z0-9+/=]*$")]

    @classmethod
    def of(cls, caption: str, image: "bytes | Figure", item: str | None = None) -> Self:
        """A picture from PNG bytes or a matplotlib figure."""
        if not isinstance(image, bytes):
            buffer = io.BytesIO()
            image.savefig(buffer, format="png")
            image = buffer.getvalue()
        return cls(caption=caption, item=item, png_base64=base64.b64encode(image).decode())
