"""`causalwire batch`."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from causalwire.cli.analysis import Analysis, analysis_parameters
from causalwire.cli.flags import with_flags
from causalwire.cli.inputs import input_parameters, input_side_files, read_inputs
from causalwire.cli.ledger import Ledger, digest_of
from causalwire.cli.outputs import as_asked, further_options
from causalwire.cli.terminal import progress_display, say
from causalwire.errors import InvalidInput
from causalwire.notes import Progress, counted, listing
from causalwire.version import __version__

_TABLES = {".csv", ".tsv", ".txt", ".tab", ".xlsx", ".xlsm", ".parquet", ".pq", ".h5ad"}
_COMPRESSIONS = {".gz", ".bz2", ".xz", ".zip", ".zst"}


@with_flags([*input_parameters(), *analysis_parameters()])
def batch(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT", help="Data files, or folders of them: one dataset a file."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results.")],
    format: Annotated[
        list[str] | None,
        typer.Option(
            metavar="EXTENSION", help="Any that infer -o takes. May be repeated. Default: json."
        ),
    ] = None,
    replicas: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many are behind --server. Default: its addresses."),
    ] = None,
    **flags: Any,
) -> None:
    """Infer a graph for each of many files. Run it again to do what is missing or has changed."""
    analysis = Analysis(flags)
    suffixes = [f".{each.lower().removeprefix('.')}" for each in format or ["json"]]
    inputs, out = list(map(_expanded, inputs)), _expanded(out)
    files = _by_name(inputs, out, [*analysis.side_files, *input_side_files(flags)])
    reading = {each.name: flags[each.name] for each in input_parameters()}
    side_digests = list(map(digest_of, input_side_files(flags)))
    settings = repr((__version__, analysis.engine, analysis.options, reading, side_digests))
    keywords = analysis.keywords | ({"replicas": replicas} if flags["server"] else {})
    keywords |= further_options(suffixes, analysis.options)
    done = failed = exit_code = 0
    with (
        Ledger(out, files, suffixes, settings) as ledger,
        analysis.runner() as runner,
        progress_display() as progress,
    ):
        loaders = ((name, partial(read_inputs, [files[name]], flags)) for name in ledger.missing())
        for name, graph, error in runner.infer_many(loaders, analysis.engine, **keywords):
            if error := error or ledger.save(name, partial(as_asked, graph, analysis.options)):
                say(f"Failed {files[name]}: {str(error).removeprefix(f'{files[name]}: ')}")
                ledger.fail(name, error)
                failed += 1
                exit_code = 2 if isinstance(error, InvalidInput) and exit_code != 1 else 1
            else:
                done += 1
            progress(Progress("Datasets", done + failed + ledger.kept_count, len(files)))
    say(
        f"{counted(len(files), 'dataset')}: {done:,} done, {ledger.kept_count:,} "
        f"already up to date, {failed:,} failed. The results are in {out}."
    )
    if exit_code:
        sys.exit(exit_code)


def _expanded(path: Path) -> Path:
    """Readers and writers expand a leading `~`, and the ledger must look where they do."""
    with suppress(RuntimeError):
        path = path.expanduser()
    # Below any other folder, no file's own name can be taken for a home.
    return path.absolute() if not path.parts or path.parts[0].startswith("~") else path


def _by_name(inputs: list[Path], out: Path, side_files: list[Path]) -> dict[str, Path]:
    """Each file under the name of its results: its path within a given folder, less its ending."""
    # Names are compared without case, as some file systems do.
    namesakes: defaultdict[str, dict[Path, Path]] = defaultdict(dict)
    for given in inputs:
        for path in _tables_in(given, out, side_files) if given.is_dir() else [given]:
            within = path.relative_to(given) if given.is_dir() else Path(path.name)
            namesakes[_stem(within).casefold()][path] = within
    files: dict[str, Path] = {}
    taken: dict[str, Path] = {}
    for group in namesakes.values():
        for path, name in zip(group, _told_apart(group), strict=True):
            if (other := taken.setdefault(name.casefold(), path)) != path:
                raise InvalidInput(
                    f"{other} and {path} would have the same result, {name}. Rename one.",
                    "DUPLICATE_FILE",
                )
            files[name] = path
    if not files:
        raise InvalidInput("The folders hold no data files.", "UNREADABLE_FILE")
    return files


def _told_apart(within: dict[Path, Path]) -> list[str]:
    """Files of one stem keep their endings, and if that is not enough their folders too."""
    if len(within) == 1:
        return list(map(_stem, within.values()))
    names = list(map(str, within.values()))
    if len(set(map(str.casefold, names))) < len(names):
        paths = [_real(path.parent) / path.name for path in within]
        shared = os.path.commonpath([path.parent for path in paths])
        names = [str(path.relative_to(shared)) for path in paths]
    say(f"Note: Several inputs share a name, so their results are named {listing(names)}.")
    return names


def _stem(path: Path) -> str:
    return str(_uncompressed(path).with_suffix(""))


def _tables_in(folder: Path, out: Path, side_files: list[Path]) -> Iterator[Path]:
    if folder.resolve().is_relative_to(out.resolve()):
        raise InvalidInput(
            f"--out holds the input folder {folder}, so results could be taken for data. Choose "
            "another folder.",
            "INVALID_OUTPUT",
        )
    results, others = _real(out), set(map(_real, side_files))
    for path in _walk(folder, [results]):
        # A broken link is a dataset too, and fails in the open.
        is_file = path.is_file() or not path.exists()
        is_other = _real(path) in others or _real(path).is_relative_to(results)
        if _uncompressed(path).suffix.lower() in _TABLES and is_file and not is_other:
            yield path


def _walk(folder: Path, closed: list[Path]) -> Iterator[Path]:
    """Follows links, by which workflow managers stage their inputs, unless they lead back up."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        say(f"Note: The folder {folder} is left out: {error.strerror}.")
        return
    closed = [*closed, _real(folder), *_real(folder).parents]
    for path in paths:
        # Spreadsheets and file managers leave such files behind.
        if path.name.startswith((".", "~$")):
            continue
        if not path.is_dir():
            yield path
        elif _real(path) not in closed:
            yield from _walk(path, closed)


def _real(path: Path) -> Path:
    """`Path.resolve` raises on a loop of links."""
    return Path(os.path.realpath(path))


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path
