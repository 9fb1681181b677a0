"""A batch's output folder, with the record of which results there are up to date."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from causalwire.errors import Error, InvalidInput
from causalwire.notes import listing

if TYPE_CHECKING:
    from causalwire.graph import Graph

_LEDGER = "batch.jsonl"


def digest_of(path: Path) -> str | None:
    """None if the file cannot be read, which reading it as data will then report."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


class Ledger:
    """One line of JSON for each step, of which a dataset's last holds.

    A dataset is recorded as started before its results change, and as done once all are in place.
    So whenever the command is killed, a result that the ledger vouches for is the right one.

    Attributes:
        kept_count: How many datasets `missing` has found to be up to date.
    """

    def __init__(
        self, folder: Path, files: Mapping[str, Path], suffixes: Sequence[str], settings: str
    ) -> None:
        self.kept_count = 0
        self._folder, self._files, self._suffixes = folder, files, suffixes
        self._settings = hashlib.sha256(settings.encode(errors="backslashreplace")).hexdigest()
        self._under_way: dict[str, dict[str, Any]] = {}
        self._check_destinations()

    def __enter__(self) -> Self:
        from filelock import FileLock, Timeout

        from causalwire.export.files import DRAFTS

        self._folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._folder / ".batch.lock")
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise Error(f"Another batch is writing to {self._folder}.", "FOLDER_IN_USE") from None
        for draft in self._folder.rglob(DRAFTS):
            draft.unlink()
        self._last = self._read()
        self._compact()
        self._file = (self._folder / _LEDGER).open("a", encoding="utf-8")
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()
        self._compact()
        self._lock.release()

    def missing(self) -> Iterator[str]:
        """The datasets to compute, each looked at only when its turn comes."""
        for name, path in self._files.items():
            source = {"input": str(path), "sha256": digest_of(path), "settings": self._settings}
            last = self._last.get(name, {})
            is_same = all(last.get(key) == source[key] for key in ("sha256", "settings"))
            if last.get("state") == "done" and is_same and self._are_intact(name, last["results"]):
                self.kept_count += 1
            else:
                self._under_way[name] = source
                yield name

    def save(self, name: str, graph_for: Callable[[str], Graph]) -> Error | None:
        """Write a dataset's results, or say why its name or a format does not allow that."""
        self._clear(name)
        try:
            for suffix in self._suffixes:
                self._result(name, suffix).parent.mkdir(parents=True, exist_ok=True)
                graph_for(suffix).save(self._result(name, suffix))
        except Error as error:
            return error
        except OSError as error:
            return Error(f"Cannot write {error.filename}: {error.strerror}.", "WRITE_FAILED")
        results = {suffix: digest_of(self._result(name, suffix)) for suffix in self._suffixes}
        self._record(name, "done", **self._under_way.pop(name), results=results)
        return None

    def fail(self, name: str, error: Error) -> None:
        self._clear(name)
        source = self._under_way.pop(name)
        self._record(name, "failed", **source, reason=error.reason, message=str(error))

    def _clear(self, name: str) -> None:
        """Remove the results of earlier runs, which would pass for those of the present input."""
        earlier = self._last.get(name, {}).get("results", {})
        self._record(name, "started", results=dict.fromkeys([*earlier, *self._suffixes]))
        for suffix in earlier:
            with suppress(OSError):  # Also a name that could never be written.
                self._result(name, suffix).unlink()

    def _are_intact(self, name: str, results: Mapping[str, str]) -> bool:
        return all(
            suffix in results and digest_of(self._result(name, suffix)) == results[suffix]
            for suffix in self._suffixes
        )

    def _result(self, name: str, suffix: str) -> Path:
        return self._folder / f"{name}{suffix}"

    def _record(self, name: str, state: str, **details: object) -> None:
        self._last[name] = {"name": name, "state": state, **details}
        print(json.dumps(self._last[name]), file=self._file, flush=True)

    def _read(self) -> dict[str, dict[str, Any]]:
        last = {}
        with suppress(FileNotFoundError), (self._folder / _LEDGER).open("rb") as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError):  # A line that a kill cut short.
                    entry = json.loads(line)
                    last[entry["name"]] = entry
        return last

    def _compact(self) -> None:
        from causalwire.export.files import whole_file

        with whole_file(self._folder / _LEDGER, [".jsonl"]) as file:
            file.writelines(json.dumps(entry).encode() + b"\n" for entry in self._last.values())

    def _check_destinations(self) -> None:
        from causalwire.export import WRITERS

        if unknown := [suffix for suffix in self._suffixes if suffix not in WRITERS]:
            raise InvalidInput(
                f"There is no format {listing(unknown)}. Use one of {listing(WRITERS, most=20)}.",
                "INVALID_OUTPUT",
            )
        inputs = set(map(os.path.realpath, self._files.values()))
        for name in self._files:
            for suffix in self._suffixes:
                if os.path.realpath(result := self._result(name, suffix)) in inputs:
                    raise InvalidInput(
                        f"Cannot write {result}: it is one of the inputs. Choose another --out.",
                        "INVALID_OUTPUT",
                    )
