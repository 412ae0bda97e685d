"""Everything that a user's program can name. Run as a module, it adds what is new to `public-names.txt`."""

import dataclasses
import inspect
import json
import re
import tempfile
import typing
from pathlib import Path

import click
from pydantic import BaseModel

import stock_assets
from stock_assets.assistant.tools import described
from stock_assets.cli import commands
from stock_assets.collector.registry import source_classes
from stock_assets.config.home import Home
from stock_assets.config.settings import Settings
from stock_assets.config.studies import KINDS
from stock_assets.datasets import all_datasets
from stock_assets.orchestrator.build import build_definitions
from stock_assets.storage.catalog.ledger import LEDGER_TABLES
from stock_assets.storage.results.results import SavedResult

REPOSITORY = Path(__file__).parents[2]
_WORD = re.compile(r"(?<![\w=])(?!keyword_only|var_keyword|var_positional)[A-Za-z_]\w+")
# The manual gives these names as patterns, such as `daily_<dataset>`.
_PATTERNS = re.compile("^(daily|run)_|_when_published$")
LIST = Path(__file__).with_name("public-names.txt")


def _commands():
    # A command remembers its help flags, which come from the group.
    group = click.Context(commands, **commands.context_settings)
    for name, command in commands.commands.items():
        yield f"command {name}"
        parameters = command.get_params(click.Context(command, group))
        arguments = [each for each in parameters if isinstance(each, click.Argument)]
        yield from (f"command {name} argument {place}" for place in range(len(arguments)))
        for option in (each for each in parameters if isinstance(each, click.Option)):
            for flag in (*option.opts, *option.secondary_opts):
                yield f"command {name} {flag}"
                yield from (f"command {name} {flag} {choice}" for choice in getattr(option.type, "choices", ()))


def _signature(name, function):
    yield f"python {name}"
    if inspect.isfunction(function):
        given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
        for place, each in enumerate(given):
            where = place if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.name.lower()
            yield f"python {name} {where} {each.replace(annotation=each.empty)}"


def _python():
    result = stock_assets.Result(None, SavedResult("", "", None, 0, {}, {}, {}, [], []))
    yield from (f"python Result.{name}" for name in vars(result) if not name.startswith("_"))
    for name in stock_assets.__all__:
        member = getattr(stock_assets, name)
        yield from _signature(name, member)
        if dataclasses.is_dataclass(member):
            fields = dataclasses.fields(member)
            yield from (f"python {name}.{field.name}" for field in fields)
            yield f"python {name}({', '.join(field.name for field in fields if not field.kw_only)})"
        elif inspect.isclass(member) and not issubclass(member, Exception):
            for own in (each for each in dir(member) if not each.startswith("_")):
                yield from _signature(f"{name}.{own}", getattr(member, own))


def _models_in(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in typing.get_args(annotation):
        yield from _models_in(inner)


def _keys(prefix, model):
    for name, field in model.model_fields.items():
        key = f"{prefix}{field.alias or name}"
        yield key
        for inner in _models_in(field.annotation):
            yield from _keys(f"{key}.", inner)


def _op_settings(job):
    """What a run config can say under `ops`."""
    for node in job.graph.nodes:
        schema = node.definition.config_field
        if schema:
            fields = getattr(schema.config_type, "fields", {})
            yield from (f"op {node.name} config {name}" for name in fields)


def _dagster():
    with tempfile.TemporaryDirectory() as folder:
        # Some assets, a job and a sensor exist only where the settings name a study.
        # These sources bring the jobs of the optional datasets. Nothing calls them here.
        sources = {name: {} for name in ("tdx", "baostock", "shenwan")} | {"tushare": {"token": "none"}}
        config = {"sources": sources, "screens": {"name": "C > 0"}, "strategies": {"name": {"rank": "C"}}}
        home = Home(Path(folder))
        home.config.write_text(json.dumps(config))
        definitions = build_definitions(home)
        graph = definitions.resolve_asset_graph()
        yield from (f"asset {key.to_user_string()}" for key in graph.get_all_asset_keys())
        yield from (f"check {key.to_user_string()}" for key in graph.asset_check_keys)
        yield from (f"sensor {sensor.name}" for sensor in definitions.sensors)
        yield from (f"schedule {schedule.name}" for schedule in definitions.schedules or ())
        yield from (f"resource {name}" for name in definitions.resources)
        for job in (definitions.resolve_job_def(each.name) for each in definitions.jobs):
            yield f"job {job.name}"
            yield from (f"job {job.name} op {node.name}" for node in job.graph.nodes)
            yield from _op_settings(job)


def public_names():
    names = {*_commands(), *_python(), *_keys("setting ", Settings), *_dagster()}
    for name, source in source_classes().items():
        names |= {*_keys(f"setting sources.{name}.", source.settings_model)}
    for kind, model in KINDS.items():
        names |= {*_keys(f"study {kind} ", model)}
    for name, table in (all_datasets() | LEDGER_TABLES).items():
        names |= {f"table {name} {column.name} {column.type}" for column in table.columns}
    for tool in described(Settings(history_start="2026-01-05", assistant={"allow_collection": True})):
        names |= {f"tool {tool['name']}", *(f"tool {tool['name']} {each}" for each in tool["parameters"]["properties"])}
    return names


def shown_in_the_manual(names):
    """A name is shown if each of its words is. Only those are promised."""
    pages = [*REPOSITORY.glob("README*.md"), *REPOSITORY.glob("docs/**/*.md")]
    text = " ".join(page.read_text(encoding="utf-8") for page in pages)
    # An option is shown as its flag.
    shown = {*_WORD.findall(text), *_WORD.findall(text.replace("-", "_"))}
    return {name for name in names if all(word in shown or _PATTERNS.sub("", word) in shown for word in _words(name))}


def _words(name):
    return _WORD.findall(name.partition(" ")[2].replace("__", " "))


def promised():
    return set(LIST.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    LIST.write_text(
        "".join(f"{name}\n" for name in sorted(promised() | shown_in_the_manual(public_names()))), encoding="utf-8"
    )
