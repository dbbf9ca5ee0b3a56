"""`bayesift table fit | predict | evaluate`."""

import argparse
import json
import os
import sys
from collections.abc import Iterable
from typing import Any

from bayesift.errors import InputError
from bayesift.naive_bayes import KINDS, MixedNB, UnclearError, is_model_file, load
from bayesift.system.terminal import printable
from bayesift.table import fitting, output, predicting
from bayesift.table.examples import LEFT_OUT, Examples, Features, find_label
from bayesift.table.sheet import Sheet, open_sheet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    fit = actions.add_parser("fit", help="learn to predict one column from the others")
    fit.add_argument("--model", required=True, metavar="FILE", help="where to save the model")
    fit.add_argument("--explain", action="store_true", help="show how much each column counts")
    fit.set_defaults(action=_fit)

    predict = actions.add_parser("predict", help="write every row again, with its prediction")
    predict.add_argument("--model", required=True, metavar="FILE", help="a model saved by fit")
    predict.add_argument(
        "-o", "--output", metavar="FILE", help=f"{', '.join(output.FORMATS)} (default: print CSV)"
    )
    predict.add_argument("--explain", action="store_true", help="add each row's main evidence")
    predict.set_defaults(action=_predict)

    evaluate = actions.add_parser("evaluate", help="measure predictions against known labels")
    method = evaluate.add_mutually_exclusive_group()
    method.add_argument("--model", metavar="FILE", help="measure this model")
    method.add_argument("--folds", type=int, default=5, help="or cross-validate (default: 5 folds)")
    evaluate.add_argument("--explain", action="store_true", help="explain the surest mistakes")
    evaluate.add_argument("--json", action="store_true", help="print one JSON object")
    evaluate.set_defaults(action=_evaluate)

    for action in (fit, evaluate):
        add = action.add_argument
        add("--label", metavar="COLUMN", help="the column to predict, by name or number")
        add("--ignore", action="append", default=[], metavar="COLUMN", help="leave a column out")
        add("--kind", action="append", default=[], metavar="COLUMN=KIND", help=", ".join(KINDS))
        add("--alpha", type=float, help="added to every count (default: 1)")
        add("--uniform-prior", action="store_true", help="take all classes as equally common")
    for action in (fit, predict, evaluate):
        add = action.add_argument
        add("file", help="CSV, TSV, JSON Lines or xlsx; - for standard input")
        add("--sheet", help="a workbook's sheet, by name or number")
        add("--header", action=argparse.BooleanOptionalAction, help="if a row names the columns")
        add("--decimal", choices=[".", ","], metavar="MARK", help=". or , where 1,234 is unclear")
        add("--dates", choices=["dmy", "mdy"], help="the order, where 01/02/2024 is unclear")


def run(args: argparse.Namespace) -> int:
    _check_destination(args)
    model = _load(args.model) if args.model and args.action is not _fit else None
    if model is not None:
        model.set_params(decimal=args.decimal, dates=args.dates)
    with open_sheet(args.file, sheet=args.sheet, header=args.header) as sheet:
        if args.sheet is None and len(names := sheet.table.sheets) > 1:
            _remark([f"reading the sheet {names[0]!r}; --sheet picks {', '.join(names[1:])}"])
        try:
            args.action(args, sheet, model)
        except UnclearError as error:
            raise InputError(_question(sheet, error)) from None
    return 0


def _question(sheet: Sheet, error: UnclearError) -> str:
    at = sheet.table.column(error.column)
    block = next(block for block in sheet if error.cell in block.columns[at])
    advice = {
        "decimal": "say which mark is decimal: --decimal . or --decimal ,",
        "dates": "say which comes first: --dates dmy or --dates mdy",
    }
    return (
        f"{sheet.name}:{block.lines[block.columns[at].index(error.cell)]}: {error.cell!r} in the "
        f"column {error.column!r} can be read in two ways; {advice[error.setting]}"
    )


def _check_destination(args: argparse.Namespace) -> None:
    """Refuses, before any work, to write over the user's data."""
    is_taken = args.action is _fit and os.path.isfile(args.model) and os.path.getsize(args.model)
    if is_taken and not is_model_file(args.model):
        raise InputError(f"{args.model} exists and is not a model; choose another name")
    if args.action is _predict and args.output:
        output.check_format(args.output)
        for source in (args.file, args.model):
            if all(map(os.path.exists, both := (source, args.output))) and os.path.samefile(*both):
                raise InputError(f"{args.output} is an input; choose another name for --output")


def _load(path: str) -> MixedNB:
    model = load(path)
    if not isinstance(model, MixedNB) or not hasattr(model, "feature_names_in_"):
        raise InputError(f"{path} is not a MixedNB with named columns; make one with table fit")
    return model


def _fit_new(args: argparse.Namespace, sheet: Sheet) -> tuple[Examples, MixedNB]:
    label = find_label(sheet, args.label)
    features = Features.all_but(sheet, label)
    kinds: dict[str | int, str] = {}
    for choice in [*args.kind, *(f"{column}=ignore" for column in args.ignore)]:
        column, _, kind = choice.rpartition("=")
        if not column or kind not in KINDS:
            raise InputError(f"--kind takes COLUMN=KIND, where KIND is {', '.join(KINDS)}")
        if (position := sheet.table.column(column)) == label:
            raise InputError(f"{column!r} is the label, so it has no kind")
        kinds[name := sheet.table.names[position]] = kind
        if kind == "ignore":
            features.positions[name] = None
    if not 0 <= (alpha := 1.0 if args.alpha is None else args.alpha) < float("inf"):
        raise InputError("--alpha must be 0 or more")
    examples = Examples(features, label)
    model = MixedNB(kinds=kinds or None, alpha=alpha, fit_prior=not args.uniform_prior)
    model.set_params(decimal=args.decimal, dates=args.dates)
    return examples, fitting.fit(examples, model)


def _fit(args: argparse.Namespace, sheet: Sheet, _: None) -> None:
    examples, model = _fit_new(args, sheet)
    model.erase_identifiers().save(args.model)
    counts = zip(model.classes_.tolist(), model.class_count_.tolist(), strict=True)
    _say(f"Learned {examples.label_name!r} from {model.class_count_.sum():,.0f} rows.")
    _tabulate(["Class", "Rows"], ([label, f"{count:,.0f}"] for label, count in counts))
    rows = [[name, kind + ", left out" * (kind in LEFT_OUT)] for name, kind in model.kinds_.items()]
    if args.explain:
        for row, weight in zip(rows, fitting.influence(examples, model).values(), strict=True):
            row.append(f"{weight:.2f}")
    _tabulate(["Column", "Kind", "Mean weight"][: 2 + args.explain], rows)
    _remark_on(examples, model)


def _predict(args: argparse.Namespace, sheet: Sheet, model: MixedNB) -> None:
    features = Features.for_model(sheet, model)
    model = model.reading(map(features.read, sheet))
    output.write(
        args.output,
        [row.cells for row in sheet.table.titles],
        predicting.heading(features, args.explain),
        predicting.predicted_rows(features, model, args.explain),
    )
    if args.output:
        _say(f"Wrote {sheet.n_rows:,} rows to {args.output}.")
    _remark(features.remarks(model))


def _evaluate(args: argparse.Namespace, sheet: Sheet, model: MixedNB | None) -> None:
    scores = fitting.Scores(args.explain)
    if model is None:
        if not 2 <= args.folds <= 100:
            raise InputError("--folds must be from 2 to 100")
        examples, model = _fit_new(args, sheet)
        fitting.cross_validate(examples, model, args.folds, scores)
    elif args.kind or args.ignore or args.alpha is not None or args.uniform_prior:
        raise InputError("--kind, --ignore, --alpha and --uniform-prior cannot change a --model")
    else:
        label = find_label(sheet, args.label, model.kinds_)
        examples = Examples(Features.for_model(sheet, model), label, model.classes_.tolist())
        fitting.score(examples, model, scores)
    summary = scores.summary() | {"columns": model.kinds_}
    if args.json:
        print(json.dumps(summary))
    else:
        _report(summary, "" if args.model else f", held out in {args.folds} folds")
    _remark_on(examples, model)


def _report(summary: dict[str, Any], method: str) -> None:
    _say(f"Right on {summary['accuracy']:.1%} of {summary['rows']:,} rows{method}.")
    _say(f"Always giving the commonest class would be right on {summary['baseline']:.1%}.")
    rows = []
    for label, scores in summary["classes"].items():
        shares = ["-" if p is None else f"{p:.1%}" for p in (scores["precision"], scores["recall"])]
        guesses = sorted(scores["predicted"].items(), key=lambda guess: -guess[1])
        taken_for = ", ".join(f"{guess} {count:,}" for guess, count in guesses[:5])
        rows.append([label, f"{scores['rows']:,}", *shares, taken_for])
    _tabulate(["Class", "Rows", "Precision", "Recall", "Predicted as"], rows)
    if left := [
        f"{name} ({kind})" for name, kind in summary["columns"].items() if kind in LEFT_OUT
    ]:
        print()
        _say(f"Left out: {', '.join(left)}.")
    if mistakes := summary.get("mistakes"):
        _tabulate(
            ["Line", "Label", "Predicted", "Why"],
            (
                [m["line"], m["label"], f"{m['predicted']} {m['probability']:.0%}", m["why"]]
                for m in mistakes
            ),
        )


def _tabulate(header: list[str], rows: Iterable[list[Any]]) -> None:
    from rich.cells import cell_len

    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        padded = (cell + " " * (w - cell_len(cell)) for cell, w in zip(line, widths, strict=True))
        print("  ".join(padded).rstrip())


def _say(text: str) -> None:
    print(printable(text))


def _remark_on(examples: Examples, model: MixedNB) -> None:
    if examples.n_unlabelled:
        _remark([f"left out {examples.n_unlabelled:,} row(s) with no label"])
    _remark(examples.features.remarks(model))


def _remark(remarks: list[str]) -> None:
    for remark in remarks:
        print(f"bayesift: {printable(remark)}", file=sys.stderr)
