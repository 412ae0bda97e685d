"""The command `ask`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import output_format, remember_home
from stock_assets.cli.output import print_rows, print_summary, printable, say
from stock_assets.cli.runs import open_labelled
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.json import to_json
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.assistant.chat import Chat, Step


def _echo(text: str) -> None:
    click.echo("\n".join(map(printable, text.expandtabs().splitlines())))


def _show(step: "Step") -> None:
    answer = step.answer
    is_sql = step.tool == "sql" and isinstance(step.arguments, dict) and len(step.arguments) == 1
    _echo(f"> {step.tool} {step.arguments.get('query') if is_sql else to_json(step.arguments)}")
    if "error" in answer:
        _echo(Message("Refused: {error}", error=answer["error"]))
    elif step.tool != "describe_tables":
        if answer["summary"]:
            print_summary(answer["summary"])
        print_rows(answer["columns"], answer["rows"], "table")
        units = ", ".join(
            Message("{name} in {unit}", name=name, unit=unit) for name, unit in answer["units"].items() if name != "*"
        )
        with_units = Message(", with {units}", units=units) if units else ""
        _echo(
            Message(
                "From version {version}{with_units}. {cut_short}",
                version=answer["version"],
                with_units=with_units,
                cut_short=answer["cut_short"] or "",
            ).strip()
        )
        for caution in answer["cautions"]:
            _echo(Message("Warning: {caution}", caution=caution))
    click.echo()


def _answer(chat: "Chat", question: str, style: str) -> None:
    steps: list[Step] = []

    def note(step: "Step") -> None:
        steps.append(step)
        if style == "table":
            _show(step)
        else:
            say(Message("> {tool} {arguments}", tool=step.tool, arguments=to_json(step.arguments)))

    words = chat.ask(question, note)
    read = [step.answer for step in steps if "rows" in step.answer and step.tool != "describe_tables"]
    if style == "json":
        click.echo(to_json({"steps": list(map(asdict, steps)), "model_says": words}))
    elif style == "table":
        _echo(Message("The model says: {text}", text=words))
    else:
        say(Message("The model says: {text}", text=words))
        if read:
            last = read[-1]
            print_rows(last["columns"], last["rows"], style)
            for warning in filter(None, (last["cut_short"], *last["cautions"])):
                say(Message("Warning: {warning}", warning=warning))
    if not read:
        say(Message("Warning: the model read no data for this answer, so do not trust any figure in it."))


@click.command()
@click.argument("words", nargs=-1, metavar="[QUESTION]")
@output_format
@remember_home
def ask(words: tuple[str, ...], style: str) -> None:
    """Ask a model about the store, in plain language. With no question, start a chat.

    The tables shown are the queries' own results. The question and those rows go to the endpoint in config.json.
    """
    from stock_assets.assistant.chat import Chat

    opened = open_labelled()
    chat = Chat(opened.store, opened.settings, opened.clock)
    question = " ".join(words).strip()
    if question:
        return _answer(chat, question, style)
    say(Message("Ask a question. `exit` or Ctrl-D ends the chat."))
    while True:
        try:
            question = click.prompt("", prompt_suffix="? ", err=True).strip()
            if question.lower() in ("exit", "quit"):
                return None
            _answer(chat, question, style)
        except click.Abort:
            return None
        except StockAssetsError as error:
            say(Message("Error: {error}", error=error))
