"""`causalwire batch`."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from causalwire.cli.analysis import Analysis, analysis_parameters
from causalwire.cli.flags import with_flags
from causalwire.cli.inputs import input_parameters, input_side_files, read_inputs
from causalwire.cli.ledger import Ledger, digest_of
from causalwire.cli.terminal import progress_display, say
from causalwire.errors import Error, InvalidInput
from causalwire.notes import Progress, counted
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
    files = _by_name(inputs, out, [*analysis.side_files, *input_side_files(flags)])
    reading = {each.name: flags[each.name] for each in input_parameters()}
    side_digests = list(map(digest_of, input_side_files(flags)))
    settings = repr((__version__, analysis.engine, analysis.options, reading, side_digests))
    keywords = analysis.keywords | ({"replicas": replicas} if flags["server"] else {})
    done, failures = 0, list[Error]()
    with (
        Ledger(out, files, suffixes, settings) as ledger,
        analysis.runner() as runner,
        progress_display() as progress,
    ):
        loaders = ((name, partial(read_inputs, [files[name]], flags)) for name in ledger.missing())
        for name, graph, error in runner.infer_many(loaders, analysis.engine, **keywords):
            if error := error or ledger.save(name, graph):
                say(f"Failed {files[name]}: {str(error).removeprefix(f'{files[name]}: ')}")
                ledger.fail(name, error)
                failures.append(error)
            done += 1
            progress(Progress("Datasets", done + ledger.kept_count, len(files)))
    say(
        f"{counted(len(files), 'dataset')}: {done - len(failures):,} done, {ledger.kept_count:,} "
        f"already up to date, {len(failures):,} failed. The results are in {out}."
    )
    if failures:
        sys.exit(2 if all(isinstance(each, InvalidInput) for each in failures) else 1)


def _by_name(inputs: list[Path], out: Path, side_files: list[Path]) -> dict[str, Path]:
    """Each file under the name of its results: its path within a given folder, less its ending."""
    files: dict[str, Path] = {}
    taken: dict[str, Path] = {}
    for given in inputs:
        for path in _tables_in(given, out, side_files) if given.is_dir() else [given]:
            within = path.relative_to(given) if given.is_dir() else Path(path.name)
            name = str(_uncompressed(within).with_suffix(""))
            # Some file systems ignore case.
            if (other := taken.setdefault(name.casefold(), path)) != path:
                raise InvalidInput(
                    f"{other} and {path} would have the same result, {name}. Rename one, or give "
                    "a folder that holds both, whose layout is then kept.",
                    "DUPLICATE_FILE",
                )
            files[name] = path
    if not files:
        raise InvalidInput("The folders hold no data files.", "UNREADABLE_FILE")
    return files


def _tables_in(folder: Path, out: Path, side_files: list[Path]) -> Iterator[Path]:
    if folder.resolve().is_relative_to(out.resolve()):
        raise InvalidInput(
            f"--out holds the input folder {folder}, so results could be taken for data. Choose "
            "another folder.",
            "INVALID_OUTPUT",
        )
    results, others = out.resolve(), set(map(os.path.realpath, side_files))
    for path in sorted(folder.rglob("*")):
        # Spreadsheets and file managers leave such files behind.
        is_hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        is_table = _uncompressed(path).suffix.lower() in _TABLES and path.is_file()
        is_other = os.path.realpath(path) in others or path.resolve().is_relative_to(results)
        if is_table and not is_hidden and not is_other:
            yield path


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path
