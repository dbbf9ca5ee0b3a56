"""bayesift evaluate"""

from __future__ import annotations

import argparse
import json
from functools import partial
from itertools import chain
from typing import Any

from bayesift.errors import InputError
from bayesift.evaluation import wording
from bayesift.evaluation.cases import Data, learned_data, read_case
from bayesift.evaluation.result import Result, best
from bayesift.evaluation.runs import Judged, Runner
from bayesift.evaluation.trial import MAX_FOLDS, MODES, Trial
from bayesift.frontends.cli import common, reading, recipes
from bayesift.inputs.parallel.workers import spread
from bayesift.model.choices import METHODS, OPTIONS, applies
from bayesift.model.recipe import Recipe
from bayesift.reports.page import check_path, render_page
from bayesift.settings import Settings
from bayesift.system.files import saving
from bayesift.system.terminal import aligned, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="labelled data (default: what the store learned)")
    for flag, text in (("--spam", reading.PATH_HELP), ("--ham", "good mail, in the same forms")):
        add(flag, nargs="+", action="extend", default=[], metavar="PATH", help=text)
    add(
        "--method",
        action="extend",
        type=_method_names,
        metavar="NAME[,NAME...]",
        help=f"{', '.join(METHODS)} or all",
    )
    add("--mode", choices=MODES, help="(default: later for mail with dates, and else k-fold)")
    add("--folds", type=common.whole_number(2), metavar="K", help="for k-fold (default: 5)")
    add("--mistakes", type=common.whole_number(0), default=10, metavar="N", help="how many to list")
    add("--json", action="store_true", help="print one JSON object")
    add("--report", metavar="FILE.html", help="also write a page with plots")
    reading.add_columns(parser)
    reading.add_jobs(parser)
    common.add_store(parser)
    common.add_verdict_settings(parser)
    recipes.add_options(parser, but=["prior"])  # the setting of that name does the same


def _method_names(text: str) -> list[str]:
    names = list(METHODS) if text == "all" else [name.strip() for name in text.split(",")]
    if not METHODS.keys() >= set(names):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(METHODS)}, or all")
    return names


def run(args: argparse.Namespace) -> int:
    if args.folds and (args.mode not in (None, "k-fold") or args.folds > MAX_FOLDS):
        raise InputError(f"--folds takes 2 to {MAX_FOLDS}, and goes with --mode k-fold")
    if (args.spam or args.ham) and (args.file or not (args.spam and args.ham)):
        raise InputError("give either a FILE of labelled data, or both --spam and --ham")
    if args.report is not None:
        check_path(args.report)
        from bayesift.evaluation import plots  # a missing extra is reported before the work
    with reading.Reader(args) as reader:
        if args.file or args.spam:
            data = _from_files(args, reader)
        else:
            data = learned_data(args.db, args.user, args.config, **common.verdict_settings(args))
        source, settings = data.source, data.settings
        sources = [name for name, _ in data.named_cases]
        cases = [case for _, case in data.named_cases]
        trial = Trial(cases, "k-fold" if args.folds else args.mode, args.folds or 5)
        results = []
        for recipe in _recipes(args, data.recipe):
            runner = Runner(cases, recipe)
            judge = partial(_run_with_progress, trial, runner, reader)
            results.append(Result(recipe, cases, sources, settings, judge, args.mistakes))
            if args.report:
                results[-1].learning_curve = trial.learning_curve(runner, settings)
    notes = wording.notes(trial, results, settings)
    if args.report:
        with saving(args.report) as file:
            shown = {"source": source, "trial": trial, "results": results, "notes": notes}
            file.write(render_page("bayesift.evaluation", plots=plots, wording=wording, **shown))
    if args.json:
        print(json.dumps(_as_dict(source, trial, results, notes)))
    else:
        print("\n".join(map(printable, _lines(source, trial, results, notes))))
    return reader.status


def _recipes(args: argparse.Namespace, stored: str) -> list[Recipe]:
    """Each option goes to the methods that take it. One that none takes is an error."""
    given = recipes.given_options(args)
    methods = list(dict.fromkeys(args.method or [json.loads(stored).get("method", "default")]))

    def is_for(name: str, method: str) -> bool:
        takers = [each for each in methods if name in OPTIONS and applies(name, {"method": each})]
        return method in takers or not takers

    return [
        Recipe.from_json(
            stored, method=method, **{name: given[name] for name in given if is_for(name, method)}
        )
        for method in methods
    ]


def _from_files(args: argparse.Namespace, reader: reading.Reader) -> Data:
    if args.user is not None:
        raise InputError("--user measures a person's learned messages, so give no FILE with it")
    settings = Settings.load(args.config, None, **common.verdict_settings(args))
    pieces = (
        reading.labelled_pieces(args.file, args)
        if args.file
        else chain(reading.path_pieces(args.spam, "spam"), reading.path_pieces(args.ham, "ham"))
    )
    batches = reader.reported(spread(read_case, pieces, args.jobs, args.cluster, parsed=True))
    found = [pair for batch in batches for pair in batch]
    if not args.file:
        found.sort(key=lambda pair: pair[1].identity)  # or all spam would come before any ham
    return Data(args.file or ", ".join([*args.spam, *args.ham]), "{}", settings, found)


def _run_with_progress(
    trial: Trial, runner: Runner, reader: reading.Reader, settings: Settings
) -> Judged:
    for done, pair in enumerate(trial.run(runner, settings)):
        if done % 256 == 0:
            reader.progress(str(runner.recipe), done, trial.judged)
        yield pair


def _as_dict(source: str, trial: Trial, results: list[Result], notes: list[str]) -> dict[str, Any]:
    spam = sum(case.label for case in trial.cases)
    return {
        "source": source,
        "mode": trial.mode,
        "ham": len(trial.cases) - spam,
        "spam": spam,
        "repeats": trial.repeats,
        "judged": trial.judged,
        "notes": notes,
        "best": best(results).name,
        "results": [result.as_dict() for result in results],
    }


def _lines(source: str, trial: Trial, results: list[Result], notes: list[str]) -> list[str]:
    lines = [f"{source}: {wording.heading(trial)}", *notes, ""]
    lines += aligned(wording.measures_table(results))
    for result in results:
        part = aligned(wording.confusion_table(result))
        part += [wording.why_unsure(result), wording.suggestion(result)]
        if result.mistakes:
            part.append("Most confident mistakes, which are often wrong labels:")
        for name, label, verdict, _, log_odds, text in result.mistakes:
            part.append(f"  {log_odds:+7.1f}  {label} called {verdict}  {name}  {text[:60]}")
        lines += ["", str(result.recipe), *(f"  {line}" for line in part)]
    return lines
