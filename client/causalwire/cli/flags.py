"""Derive command-line flags from dataclasses whose fields are declared with `options.option`."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import typer

from causalwire.cli.lists import parse_names, parse_rows, split
from causalwire.options import Engine

Encoding = Annotated[str, typer.Option(metavar="NAME", help="The text encoding of the files.")]


@dataclass(frozen=True)
class Flag:
    """One field of a settings class. `kind` is its type, without `| None`."""

    name: str
    kind: Any
    default: Any
    help: str

    @property
    def spelling(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def _item_kind(self) -> Any:
        """What a list holds, or None for a single value."""
        return get_args(self.kind)[0] if get_origin(self.kind) is tuple else None

    @property
    def description(self) -> str:
        sentences = [self.help]
        if self.choices:
            sentences.append(f"One of: {', '.join(self.choices)}.")
        if self._item_kind is str:
            sentences.append("Names between commas, or a file of names.")
        elif self._item_kind is Engine:
            sentences.append("Names between commas.")
        elif self._item_kind is not None:
            later = "".join(f":{name}" for name in self._item_kind._fields[2:])
            sentences.append(f"'A->B{later},C->D{later}', or a file of edges.")
        if self.default not in (None, (), "") and self.default is not False:
            sentences.append(f"Default: {self.default}.")
        return " ".join(sentences)

    def parameter(
        self, panel: str | None = None, help: str | None = None, *, from_environment: bool = False
    ) -> inspect.Parameter:
        """Declare the flag to typer. It defaults to None, so that being left out can be seen."""
        spelling = self.spelling
        variable = f"CAUSALWIRE_{self.name.upper()}" if from_environment else None
        if self.kind is bool and (self.default is not False or variable):
            spelling += f"/--no-{spelling.removeprefix('--')}"
        declaration = typer.Option(
            spelling,
            help=help or self.description,
            metavar="LIST" if self._item_kind else "NAME" if self.choices else None,
            envvar=variable,
            rich_help_panel=panel,
            show_default=False,
        )
        # A list may also be given by repeating its flag.
        typed: Any = list[str] if self._item_kind else str
        if self.kind in (bool, int, float, Path):
            typed = self.kind
        return inspect.Parameter(
            self.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[typed | None, declaration],
        )

    def parse(self, given: Any, encoding: str) -> Any:
        if self._item_kind is None:
            return given
        if self._item_kind is Engine:
            return [name for text in given for name in split(text)]
        if self._item_kind is str:
            return [name for text in given for name in parse_names(text, encoding)]
        return [row for text in given for row in parse_rows(text, self._item_kind, encoding)]

    def files(self, given: Any) -> Sequence[str]:
        """The values that may be the paths of inputs."""
        return given if given and self._item_kind not in (None, Engine) else ()


def keyword(
    name: str, kind: Any, metavar: str, help: str, *spellings: str, panel: str | None = None
) -> inspect.Parameter:
    """Declare a flag that belongs to no settings class. It defaults to None."""
    declaration = typer.Option(*spellings, metavar=metavar, help=help, rich_help_panel=panel)
    annotation = Annotated[kind | None, declaration]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def flags_of(settings: type[Any]) -> list[Flag]:
    hints = get_type_hints(settings)
    return [
        Flag(field.name, _without_none(hints[field.name]), field.default, field.metadata["help"])
        for field in fields(settings)
    ]


def _without_none(kind: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        return next(member for member in get_args(kind) if member is not NoneType)
    return kind


def with_flags[Command: Callable[..., None]](
    parameters: Iterable[inspect.Parameter],
) -> Callable[[Command], Command]:
    """Show typer these parameters in place of a command's `**flags`."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        command.__signature__ = inspect.Signature([*own, *parameters])  # type: ignore[attr-defined]
        return command

    return decorate


def given_values(
    settings: type[Any], flags: Mapping[str, Any], encoding: str = "utf-8"
) -> dict[str, Any]:
    """The values of those fields of `settings` whose flags were given."""
    return {
        flag.name: flag.parse(flags[flag.name], encoding)
        for flag in flags_of(settings)
        if flags[flag.name] is not None
    }
