"""Every model on every fold of every group."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ..engine import Engine, Progress, no_progress, open_engine
from ..errors import Error
from ..filesystem import PathLike
from ..history.loading import Source, open_history
from ..history.types import Group, History
from ..models import registry
from ..models.contract import FeatureSet
from ..models.group import DEFAULT_CONFIDENCE
from ..options import HistoryOptions, TrainingOptions
from ..units import listed
from .options import EvaluationOptions
from .results import Evaluation, group_result
from .scores import HeldOut
from .splits import Split, split
from .trials import Outcome, Trial, run_trial


def evaluate(
    source: Source,
    model: str = "auto",
    *,
    against: Sequence[str] = (),
    name: str | None = None,
    split: str | None = None,
    cores: Sequence[str] = (),
    sizes: Sequence[str] = (),
    confidence: float = DEFAULT_CONFIDENCE,
    features: FeatureSet = "reduced",
    meta: PathLike | Sequence[PathLike] = (),
    columns: Mapping[str, str] | None = None,
    attributes: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    groups: Sequence[str] = (),
    seed: int = 0,
    spark: Any = None,
) -> Evaluation:
    """Scores a model on held-out runs, beside those in `against`, Ernest (for Spark) and `last-run`.

    The sources are those of `rtp.train`, and the arguments those of `rtp evaluate`.
    """
    options = EvaluationOptions.of(TrainingOptions(model, features, seed), against, split, cores, sizes, confidence)
    selection = HistoryOptions.of(meta, columns, attributes, ignore, groups)
    with open_engine(spark) as engine, open_history(source, selection, engine, no_progress) as reader:
        history = reader.read()
        return not_empty(evaluate_history(history if name is None else history.only([name]), options, engine))


def evaluate_history(
    history: History, options: EvaluationOptions, engine: Engine, progress: Progress = no_progress
) -> Evaluation:
    """A group on which any model fails is left out for all of them, so that they are compared on the same runs."""
    splits, failed = {}, {}
    for name, group in history.groups.items():
        try:
            splits[name] = split(group, options)
        except Error as error:
            failed[name] = str(error)
    trials = [trial for name in splits for trial in _trials(history.groups[name], splits[name], options)]
    for model in {trial.contender.model for trial in trials}:
        registry.fitter(model)  # imported once here, rather than in each worker
    outcomes: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for done, (trial, outcome) in enumerate(zip(trials, engine.map(run_trial, trials), strict=True), 1):
        if isinstance(outcome, str):
            failed.setdefault(trial.name, outcome)
        else:
            outcomes[trial.name][trial.contender.label].append(outcome)
        progress("Evaluating", done, len(trials))
    results, predictions = {}, {}
    for name in (name for name in splits if name not in failed):
        results[name] = group_result(history.groups[name], options.split, splits[name], outcomes[name])
        predictions[name] = HeldOut.joined([outcome.held_out for outcome in next(iter(outcomes[name].values()))])
    return Evaluation(
        options.split, options.confidence, results, dict(sorted(failed.items())), predictions, history.notes
    )


def not_empty(evaluation: Evaluation) -> Evaluation:
    if not evaluation.groups:
        reasons = [f"{name}: {reason}" for name, reason in evaluation.failed.items()]
        raise Error(f"nothing could be evaluated. {listed(reasons, 3)}")
    return evaluation


def _trials(group: Group, split: Split, options: EvaluationOptions) -> list[Trial]:
    contenders = options.contenders(group.kind)
    return [
        Trial(group.name, group.runs, fold, contender, options.confidence, explain=contender == contenders[0])
        for fold in split.folds
        for contender in contenders
    ]
