"""`--help` in the user's language."""

import copy
import inspect

import click

from stock_assets.cli.output import in_users_language
from stock_assets.text.messages import Message

# click writes these itself.
_HEADINGS = {"Options": Message("Options"), "Commands": Message("Commands")}


def paragraphs_of(docstring: str | None) -> list[Message]:
    """Each paragraph of a command's docstring is a template."""
    paragraphs = inspect.cleandoc(docstring or "").split("\n\n")
    return [Message(" ".join(paragraph.split())) for paragraph in paragraphs]


def help_of(option: click.Option) -> Message:
    text = option.help or ""
    return text if isinstance(text, Message) else Message(text)


class _Formatter(click.HelpFormatter):
    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        super().write_usage(prog, args, in_users_language(Message("Usage: ")))

    def write_heading(self, heading: str) -> None:
        super().write_heading(in_users_language(_HEADINGS.get(heading, heading)))


class TranslatingContext(click.Context):
    formatter_class = _Formatter

    def get_help(self) -> str:
        return _translated(self.command, self).get_help(self)


def _translated(command: click.Command, context: click.Context) -> click.Command:
    """Returns a copy that is good only for its help."""
    parameters = [copy.copy(parameter) for parameter in command.get_params(context)]
    for parameter in parameters:
        if isinstance(parameter, click.Option):
            parameter.help = in_users_language(help_of(parameter))
    text = "\n\n".join(map(in_users_language, paragraphs_of(command.help)))
    if not isinstance(command, click.Group):
        return click.Command(command.name, params=parameters, help=text, add_help_option=False)
    listed = {name: _summary(subcommand) for name, subcommand in command.commands.items()}
    return click.Group(command.name, listed, params=parameters, help=text, add_help_option=False)


def _summary(command: click.Command) -> click.Command:
    text = in_users_language(paragraphs_of(command.help)[0])
    # click finds the end of the first sentence only in English.
    sentence, stop, _ = text.partition("。")
    return click.Command(command.name, help=text, short_help=sentence + stop if stop else None)
