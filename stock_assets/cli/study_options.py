"""What the commands of the studies share: their options."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from stock_assets.config.studies.options import Traits

_KINDS = {"correlate": "correlation", "compute": "values", "factor-set": "factor_set"}
weights_option = click.option(
    "--weights", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Follow the weights in this file."
)


class StudyCommand(click.Command):
    """Takes a study's parameters as its options. They are loaded on demand, so that other commands start quickly."""

    def get_params(self, context: click.Context) -> list[click.Parameter]:
        return [*self._options, *super().get_params(context)]

    @cached_property
    def _options(self) -> list[click.Parameter]:
        from stock_assets.config.studies import KINDS

        model = KINDS[_KINDS.get(str(self.name), str(self.name))]
        arguments = {parameter.name for parameter in self.params}
        options = {name: traits for name, traits in model.options().items() if name not in arguments}
        return [_option(name, model.model_fields[name], traits) for name, traits in options.items()]

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        # A formula can start with a minus sign, which must not make it an option.
        return super().parse_args(
            context, [f" {argument}" if _is_negated_formula(argument) else argument for argument in arguments]
        )


def _option(name: str, field: "FieldInfo", traits: "Traits") -> click.Option:
    flag = (traits.flag or name).replace("_", "-")
    flags = f"--{flag}/--no-{flag}" if field.annotation is bool else f"--{flag}"
    description: str = Message(str(field.description))
    if field.default and field.default is not True:
        shown = ",".join(map(str, field.default)) if isinstance(field.default, list) else field.default
        description += Message(" By default {shown}.", shown=shown)
    if traits.is_repeated:
        description += Message(" It can be repeated.")
    option = click.Option([flags, name], metavar=traits.placeholder, multiple=traits.is_repeated, default=None)
    # click's constructor would keep only the English text.
    option.help = description
    return option


def _is_negated_formula(argument: str) -> bool:
    return argument.startswith("-") and not argument.startswith("--") and argument != "-h"


def named_formulas(arguments: Iterable[str]) -> dict[str, str] | list[str]:
    """Returns the formulas, with those of any files among them under their names."""
    from stock_assets.collector.files.formulas import formulas_in

    by_name = {name: text for argument in arguments for name, text in formulas_in(argument.strip()).items()}
    return list(by_name) if list(by_name) == list(by_name.values()) else by_name


def parsed_options(kind: str, typed: dict[str, Any]) -> dict[str, Any]:
    """An option that takes one formula can also name a file that has it."""
    from stock_assets.config.studies import KINDS
    from stock_assets.config.studies.typed import typed_options

    options = typed_options(KINDS[kind], typed)
    for name, traits in KINDS[kind].options().items():
        if traits.is_one_formula and options.get(name, "").lower().endswith((".txt", ".tsv")):
            from stock_assets.collector.files.formulas import formula_in

            options[name] = formula_in(options[name])
    return options
