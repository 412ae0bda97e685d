"""Declaring an option of a study. The commands, the forms, Dagster's config and a model's tools all follow from it."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field
from pydantic.fields import FieldInfo

# How a value is typed. Several formulas, settings, sweeps or mergers take a line or a flag each.
Shape = Literal[
    "plain", "formula", "condition", "formulas", "symbol", "symbols", "numbers", "day", "settings", "sweep", "mergers"
]
_METAVARS: dict[Shape, str] = {
    "formula": "FORMULA",
    "condition": "FORMULA",
    "formulas": "FORMULA",
    "symbol": "SYMBOL",
    "symbols": "SYMBOL,SYMBOL...",
    "numbers": "N,N...",
    "day": "DAY",
    "settings": "NAME=N",
    "sweep": "NAME=N,N...",
    "mergers": "OLD=NEW:RATIO",
}


@dataclass(frozen=True)
class Traits:
    # Pages show the option under this name.
    label: str
    shape: Shape = "plain"
    # By default the command line's flag is the option's name, and its placeholder follows from the shape.
    flag: str = ""
    metavar: str = ""
    # A local language model's context is small, so it is told of the main options only.
    is_in_tool: bool = False
    # It applies only to a strategy by `rank`, only with `enhance`, or only under the `rules`.
    needs: Literal["rank", "enhance", "rules"] | None = None
    can_be_swept: bool = False
    # The orders of one day have no use for it.
    is_for_backtests: bool = False
    # It applies to a script `too`, or `only` to a script.
    for_scripts: Literal["too", "only"] | None = None
    # It names a file to run, so no form, launchpad or language model is offered it.
    is_run: bool = False

    @property
    def placeholder(self) -> str:
        return self.metavar or _METAVARS.get(self.shape, "N")

    @property
    def is_repeated(self) -> bool:
        return self.shape in ("formulas", "settings", "sweep", "mergers")

    @property
    def is_one_formula(self) -> bool:
        return self.shape in ("formula", "condition")

    @property
    def takes_symbols(self) -> bool:
        return self.shape in ("symbol", "symbols")


def option(default: Any, label: str, description: str, shape: Shape = "plain", **more: Any) -> Any:
    """`more` has further traits, and pydantic's bounds such as `le`. An option that must be given has `...`."""
    traits = {name: more.pop(name) for name in list(more) if name in Traits.__dataclass_fields__}
    field = Field(default, description=description, **more)
    field.metadata.append(Traits(label, shape, **traits))
    return field


def traits_of(field: FieldInfo) -> Traits:
    return next(item for item in field.metadata if isinstance(item, Traits))
