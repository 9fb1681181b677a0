"""A vote among engines, pair by pair."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.graph import DIRECTED, Columns
from causalwire.notes import Note, counted, listing
from causalwire.options import DBN, MIIC, Consensus, Engine, Granger
from causalwire_server.analysis.running import attempt, run_engine, takes_steps
from causalwire_server.engines.context import Context
from causalwire_server.engines.problem import Flags, Indices, Problem, Scores

# Three families, so that no one assumption has a majority.
_DEFAULT_VOTERS = (Granger(), DBN(), MIIC())
_AGREEMENT = np.array(["none", "minority", "majority", "unanimous"], object)
_EFFECT = ("lag", "sign", "weight")


def run(problem: Problem, settings: Consensus, context: Context) -> Scores:
    ballots: dict[str, Columns] = {}
    tables: dict[str, Columns] = {}
    ran, refusals, notes = [], [], []
    voters = _labelled(settings.engines or _DEFAULT_VOTERS)
    for done, (label, engine) in enumerate(voters.items()):
        context.report("Running the engines", done, len(voters))
        scores = attempt(partial(run_engine, replace(problem, notes=()), engine), context)
        if isinstance(scores, InvalidInput):
            if scores.reason == "INVALID_OPTION":
                raise scores
            refusals.append((label, scores))
            notes.append(Note("ENGINE_SKIPPED", f"{label}: Skipped, as it refused. {scores}"))
            continue
        ran.append(scores.engine)
        ballots[label] = _ballot(scores, problem)
        notes += [Note(note.code, f"{label}: {note}") for note in _notes_of(scores)]
        tables |= {f"{label}_{name}": table for name, table in scores.tables.items()}
    if len(ran) < 2:
        reasons = " ".join(f"{label}: {refusal}" for label, refusal in refusals)
        raise InvalidInput(
            f"A consensus needs two engines that take the data. {reasons}", refusals[0][1].reason
        )

    scored = np.any([ballot["scored"] for ballot in ballots.values()], axis=0)
    problem = replace(problem, allowed=problem.allowed & scored)
    columns = _tally(ballots)
    disputed = _disputed(problem, columns)
    notes.append(_verdict(list(ballots), columns["votes"], disputed))
    return Scores(problem.noting(*notes), Consensus(ran), columns, {"disputed": disputed} | tables)


def _labelled(engines: tuple[Engine, ...]) -> dict[str, Engine]:
    """The engines by the names of their columns, all taking the rows in the same way."""
    in_time = any(map(takes_steps, engines))
    seen: Counter[str] = Counter()
    voters = {}
    for engine in engines:
        label = engine.name
        if isinstance(engine, Granger) and engine.method != "conditional":
            label = engine.method.replace("-", "_")
        seen[label] += 1
        if seen[label] > 1:
            label += f"_{seen[label]}"
        voters[label] = engine
        if in_time and isinstance(engine, MIIC) and engine.temporal is None:
            voters[label] = replace(engine, temporal=True)
    return voters


def _arrows(scores: Scores) -> Flags:
    """Only an arrow says that the source drives the target, so no other edge has a vote."""
    arrows: Flags = scores.problem.allowed & (scores.columns.get("kind", DIRECTED) == DIRECTED)
    return arrows


def _notes_of(scores: Scores) -> Iterator[Note]:
    yield from scores.problem.notes
    if count := int((scores.columns["selected"] & scores.problem.allowed & ~_arrows(scores)).sum()):
        text = f"Gave no vote to {counted(count, 'undirected or bidirected edge')}."
        yield Note("UNORIENTED_EDGES", text)


def _ballot(scores: Scores, whole: Problem) -> Columns:
    """An engine's columns laid out as in the whole problem, with 0 where it claims nothing."""
    own, arrows = scores.problem, _arrows(scores)
    position = {name: index for index, name in enumerate(whole.names)}
    in_whole = np.array([position[name] for name in own.names])
    sources, targets = np.nonzero(own.allowed)
    cells = (
        np.searchsorted(whole.sources, in_whole[own.sources])[sources],
        np.searchsorted(whole.targets, in_whole[own.targets])[targets],
    )
    found = {name: scores.columns[name][own.allowed] for name in _EFFECT}
    score = scores.columns["score"][own.allowed]
    claims = {
        "confidence": scores.columns["confidence"][own.allowed],
        "selected": scores.columns["selected"][own.allowed],
        "rank": np.searchsorted(np.sort(score), score) / len(score),
    }
    found |= {name: column * arrows[own.allowed] for name, column in claims.items()}
    found["scored"] = np.ones(len(score), bool)
    ballot = {name: np.zeros(whole.allowed.shape, each.dtype) for name, each in found.items()}
    for name, column in found.items():
        ballot[name][cells] = column
    return ballot


def _tally(ballots: dict[str, Columns]) -> Columns:
    stacked = {
        name: np.stack([ballot[name] for ballot in ballots.values()])
        for name in next(iter(ballots.values()))
    }
    chosen, majority = stacked["selected"], len(ballots) // 2 + 1
    votes = chosen.sum(axis=0)
    # The most that a majority grants: the median, or the lower of the middle two.
    confidence = np.sort(stacked["confidence"], axis=0)[-majority]
    # Engines define weights differently, so one speaks for all rather than a mean.
    speaker = (2 * chosen + stacked["scored"]).argmax(axis=0)[None]
    columns = {name: np.take_along_axis(stacked[name], speaker, 0)[0] for name in _EFFECT}
    signs = stacked["sign"] * chosen
    columns["sign"][(signs > 0).any(axis=0) & (signs < 0).any(axis=0)] = 0
    columns |= {
        "score": votes + (confidence + stacked["rank"].mean(axis=0)) / 2,
        "confidence": confidence,
        "selected": votes >= majority,
        "votes": votes,
        "agreement": _AGREEMENT[np.digitize(votes, [1, majority, len(ballots)])],
    }
    for label, ballot in ballots.items():
        columns |= {f"{label}_{name}": ballot[name] for name in ("confidence", "selected")}
    return columns


def _disputed(problem: Problem, columns: Columns) -> Columns:
    """The pairs that some engines select and others do not, best first."""
    split = np.isin(columns["agreement"], ["minority", "majority"])
    sources, targets = np.nonzero(problem.allowed & split)
    names = np.array(problem.names, object)
    table = {"source": names[problem.sources[sources]], "target": names[problem.targets[targets]]}
    order = np.lexsort((table["target"], table["source"], -columns["score"][sources, targets]))
    table |= {
        name: column[sources, targets]
        for name, column in columns.items()
        if name not in (*_EFFECT, "score")
    }
    return {name: column[order] for name, column in table.items()}


def _verdict(labels: list[str], votes: Indices, disputed: Columns) -> Note:
    unanimous = counted(int((votes == len(labels)).sum()), "edge")
    text = f"The engines {listing(labels, most=len(labels))} all select {unanimous}"
    pairs = [f"{a} -> {b}" for a, b in zip(disputed["source"], disputed["target"], strict=True)]
    if not pairs:
        return Note("ENGINES_AGREE", f"{text}, and disagree on none.")
    return Note(
        "ENGINES_DISAGREE",
        f"{text}, and disagree on {len(pairs):,}: {listing(pairs)}. The table 'disputed' has "
        "each engine's verdict, as does all_pairs.",
    )
