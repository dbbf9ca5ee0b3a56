"""`bayesift table fit | predict | evaluate`."""

import argparse
import json
import os
import sys
from itertools import repeat

from bayesift.errors import InputError
from bayesift.frontends.wording.language import terminal_language
from bayesift.naive_bayes.plain import KINDS, LEFT_OUT, TextModel, doubts, is_model_file
from bayesift.reports.page import check_path
from bayesift.system.files import saving
from bayesift.system.terminal import aligned, printable
from bayesift.table import fitting, folder, output, predicting, wording
from bayesift.table.examples import Examples, Features, find_label
from bayesift.table.models import Model, cost_matrix, giveaways, kinds_of, load_model, used
from bayesift.table.scoring import Measures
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
    predict.add_argument("--probabilities", action="store_true", help="add each class's own")
    predict.set_defaults(action=_predict)

    evaluate = actions.add_parser("evaluate", help="measure predictions against known labels")
    method = evaluate.add_mutually_exclusive_group()
    method.add_argument("--model", metavar="FILE", help="measure this model")
    method.add_argument("--folds", type=int, default=5, help="or cross-validate (default: 5 folds)")
    evaluate.add_argument("--explain", action="store_true", help="add mistakes and column weights")
    evaluate.add_argument("--json", action="store_true", help="print one JSON object")
    evaluate.add_argument("--report", metavar="FILE.html", help="also write a page with plots")
    evaluate.set_defaults(action=_evaluate)

    for action in (fit, evaluate):
        add = action.add_argument
        add("--label", metavar="COLUMN", help="the column to predict, by name or number")
        add("--ignore", action="append", default=[], metavar="COLUMN", help="leave a column out")
        add("--kind", action="append", default=[], metavar="COLUMN=KIND", help=", ".join(KINDS))
        add("--textbook", action="store_true", help="use plain naive Bayes, which is overconfident")
        add("--alpha", type=float, help="use --textbook, adding this to every count (default: 1)")
        add("--uniform-prior", action="store_true", help="take all classes as equally common")
    for action in (predict, evaluate):
        action.add_argument(
            "--cost",
            action="append",
            default=[],
            metavar="CLASS[:PREDICTION]=N",
            help="what it costs to get a row of CLASS wrong (default: 1)",
        )
    for action in (fit, predict, evaluate):
        add = action.add_argument
        add(
            "file",
            help="CSV, TSV, JSON, xlsx, Parquet or a folder of classes; - for standard input",
        )
        add("--sheet", help="a workbook's sheet, by name or number")
        add("--header", action=argparse.BooleanOptionalAction, help="if a row names the columns")
        add("--decimal", choices=[".", ","], metavar="MARK", help=". or , where 1,234 is unclear")
        add("--dates", choices=["dmy", "mdy"], help="the order, where 01/02/2024 is unclear")


def run(args: argparse.Namespace) -> int:
    _check_destination(args)
    model = load_model(args.model) if args.model and args.action is not _fit else None
    needed = used(kinds_of(model)) if model else [args.label] if args.label else []
    with open_sheet(args.file, sheet=args.sheet, header=args.header, needed=needed) as sheet:
        if args.sheet is None and len(names := sheet.table.sheets) > 1:
            _remark([f"reading the sheet {names[0]!r}; --sheet picks {', '.join(names[1:])}"])
        args.action(args, sheet, model)
    return 0


def _check_destination(args: argparse.Namespace) -> None:
    """Refuses, before any work, to write over the user's data."""
    is_taken = args.action is _fit and os.path.isfile(args.model) and os.path.getsize(args.model)
    if is_taken and not is_model_file(args.model):
        raise InputError(f"{args.model} exists and is not a model; choose another name")
    if args.action is _evaluate and args.report is not None:
        check_path(args.report)
    if args.action is _predict and args.output:
        output.check_format(args.output)
        for source in (args.file, args.model):
            if all(map(os.path.exists, both := (source, args.output))) and os.path.samefile(*both):
                raise InputError(f"{args.output} is an input; choose another name for --output")


def _fit_new(args: argparse.Namespace, sheet: Sheet) -> tuple[Examples, Model, dict[str, str]]:
    label = find_label(sheet, args.label)
    features = Features.all_but(sheet, label)
    kinds = {folder.SOURCE: "identifier", folder.MESSAGE: "text"} if sheet.is_folder else {}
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
    textbook = args.textbook or args.alpha is not None
    if sheet.is_folder and (textbook or args.kind or args.ignore):
        raise InputError("--textbook, --alpha, --kind and --ignore are for tables, not folders")
    examples = Examples(features, label)
    return examples, *fitting.fit(
        examples,
        textbook=textbook,
        kinds=kinds or None,
        alpha=alpha,
        fit_prior=not args.uniform_prior,
        decimal=args.decimal,
        dates=args.dates,
    )


def _fit(args: argparse.Namespace, sheet: Sheet, _: None) -> None:
    examples, model, kinds = _fit_new(args, sheet)
    (model if isinstance(model, TextModel) else model.erase_identifiers()).save(args.model)
    counts = zip(model.classes_.tolist(), model.class_count_.tolist(), strict=True)
    _say(f"Learned {examples.label_name!r} from {model.class_count_.sum():,.0f} rows.")
    _tabulate([["Class", "Rows"], *([str(label), f"{count:,.0f}"] for label, count in counts)])
    rows = [[name, kind + ", left out" * (kind in LEFT_OUT)] for name, kind in kinds.items()]
    if args.explain:
        weights = fitting.influence(examples, model)
        rows = [[name, kind, f"{weights.get(name, 0):.2f}"] for name, kind in rows]
    _tabulate([["Column", "Kind", "Mean weight"][: 2 + args.explain], *rows])
    _remark_on(examples, model, giveaways(model))


def _predict(args: argparse.Namespace, sheet: Sheet, model: Model) -> None:
    cost_matrix(model, args.cost)  # a mistake in them must show before any output
    features = Features.for_model(sheet, model)
    model = features.adapted(model, args.decimal, args.dates)
    wishes = predicting.Wishes(args.cost, args.probabilities, args.explain)
    output.write(
        args.output,
        sheet,
        predicting.heading(features, model, wishes),
        predicting.predicted_blocks(features, model, wishes),
    )
    if args.output:
        _say(f"Wrote {sheet.n_rows:,} rows to {args.output}.")
    _remark(features.remarks(model) + features.unlike(model))


def _evaluate(args: argparse.Namespace, sheet: Sheet, model: Model | None) -> None:
    if args.report:
        from bayesift.table.report import render  # a missing extra is reported before the work
    if model is None:
        if not 2 <= args.folds <= 100:
            raise InputError("--folds must be from 2 to 100")
        examples, model, kinds = _fit_new(args, sheet)
        judged = fitting.held_out(examples, model, args.folds)
    elif args.kind or args.ignore or args.textbook or args.alpha is not None or args.uniform_prior:
        raise InputError("the options of fit cannot change a --model")
    else:
        kinds = kinds_of(model)
        features = Features.for_model(sheet, model)
        model = features.adapted(model, args.decimal, args.dates)
        examples = Examples(features, find_label(sheet, args.label, kinds), model.classes_.tolist())
        judged = zip(repeat(model), examples)
    scores = Measures(args.cost, args.explain)
    for judge, batch in judged:
        scores.add(judge, batch)
    summary = scores.summary() | {"columns": kinds, "giveaways": giveaways(model)}
    if args.report or args.explain:
        summary["weights"] = fitting.influence(examples, model)
    folds, language = None if args.model else args.folds, terminal_language()
    if args.report:
        with saving(args.report) as file:
            file.write(render(sheet.name, scores, summary, folds, language))
    if args.json:
        print(json.dumps(summary))
    else:
        texts = wording.texts_in(language)
        for sentence in wording.sentences(summary, folds, texts):
            _say(sentence)
        for rows in wording.tables(summary, texts):
            _tabulate(rows)
    _remark_on(examples, model, [])
    _remark(examples.features.unlike(model) if args.model else [])


def _tabulate(rows: list[list[str]]) -> None:
    print("", *aligned(rows), sep="\n")


def _say(text: str) -> None:
    print(printable(text))


def _remark_on(examples: Examples, model: Model, giving_away: list[str]) -> None:
    _remark(examples.remarks())
    if (n_lone := int((model.class_count_ == 1).sum())) > max(len(model.classes_) / 2, 2):
        _remark([f"{n_lone:,} classes have one row; a label must be a class, not a measurement"])
    elif not isinstance(model, TextModel):
        _remark(doubts(model.classes_.tolist(), giving_away))
    _remark(examples.features.remarks(model))


def _remark(remarks: list[str]) -> None:
    for remark in remarks:
        print(f"bayesift: {printable(remark)}", file=sys.stderr)
