"""The limits in each system's own syntax. A task's name comes from a log, so each format escapes it."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from .rule import Rule

_HTCONDOR_ATTEMPTS = 3


@dataclass(frozen=True)
class Sheet:
    """What is to be written."""

    title: str
    rules: Mapping[str, Rule]
    tiers_min: tuple[int, ...]
    size_expressions: Mapping[str, str]
    """For Nextflow: the user's own Groovy for the bytes of a process's input."""
    whole_sizes: bool
    """Whether sizes are bytes. In a unit of the user's own they may have a fraction."""


@dataclass(frozen=True)
class Syntax:
    write: Callable[[Sheet], str]
    size_from: Literal["task", "user", "expression"]
    """Whether the system measures the task's own inputs, or the user passes a size or must say how to compute it."""
    can_name: Callable[[str], bool] = bool
    user_names_type: bool = False
    """Whether the user says of which type a job is. Otherwise only the system's own names match."""
    spell: Callable[[str], str] = str
    """A task type as the system itself calls it."""


def _number(value: float) -> str:
    return f"{value:.12f}".rstrip("0").rstrip(".") if value >= 1e-9 else repr(value)


def _minutes(rule: Rule, gigabytes: str, larger: str, power: str) -> str:
    """`larger` and `power` are templates for the larger of two values, and for raising the first to the second."""
    if not rule.minutes_per_gb:
        return _number(rule.minutes)
    gigabytes = larger.format(gigabytes, _number(rule.smallest_gb))
    growth = gigabytes if rule.power == 1 else power.format(gigabytes, _number(rule.power))
    return f"({_number(rule.minutes)} + {_number(rule.minutes_per_gb)} * {growth})"


def _nextflow(sheet: Sheet) -> str:
    lines = [
        f"// {sheet.title}",
        "// Save as limits.config and pass it with -c. A limit rises only if errorStrategy retries the task.",
        "process {",
    ]
    for name, rule in sheet.rules.items():
        gigabytes = f"({sheet.size_expressions.get(name)}).toDouble() / 1e9"
        first = _minutes(rule, gigabytes, "Math.max({}, {}d)", "Math.pow({}, {})")
        minutes = f"task.attempt * {first}"
        if tiers := list(sheet.tiers_min):
            tier = f"{tiers}.find {{ tier -> tier > previous && tier >= nth * {first} }} ?: {tiers[-1]}"
            minutes = f"(1..task.attempt).inject(0) {{ previous, nth -> {tier} }}"
        elif rule.minutes_per_gb:
            minutes = f"(Math.ceil({minutes}) as long)"
        lines += [f"    withName: {_groovy_selector(name)} {{", f"        time = {{ 1.min * {minutes} }}", "    }"]
    return "\n".join([*lines, "}", ""])


def _groovy_selector(name: str) -> str:
    """A selector is a regular expression, inside a Groovy string. Hexadecimal escapes are safe in both."""
    return "'" + re.sub(r"[^A-Za-z0-9_:]", lambda char: f"\\\\x{{{ord(char[0]):x}}}", name) + "'"


def _snakemake(sheet: Sheet) -> str:
    lines = [
        f"# {sheet.title}",
        "# Save as limits/config.yaml and pass --workflow-profile limits. A limit rises only with --retries.",
        "set-resources:",
    ]
    for name, rule in sheet.rules.items():
        first = _minutes(rule, "input.size / 1e9", "max({}, {})", "{} ** {}")
        minutes = f"attempt * {first}"
        if tiers := list(sheet.tiers_min):
            # The tier that the nth attempt needs, and one higher for each attempt since.
            index = f"len([tier for tier in {tiers} if tier < nth * {first}]) + attempt - nth"
            minutes = f"{tiers}[min(max([{index} for nth in range(1, attempt + 1)]), {len(tiers) - 1})]"
        elif rule.minutes_per_gb:
            minutes = f"int({minutes}) + 1"
        lines += [f"  {json.dumps(name, ensure_ascii=False)}:", f'    runtime: "{minutes}"']
    return "\n".join([*lines, ""])


def _slurm(sheet: Sheet) -> str:
    no_size = "*[!0-9]*" if sheet.whole_sizes else "*[!0-9.]*|*.*.*|."
    lines = [
        f"# {sheet.title}",
        '# Source this file, then: sbatch --time="$(time_limit TYPE [INPUT_BYTES] [ATTEMPT])" ...',
        "time_limit() {",
        f'    case "${{2-}}" in {no_size}) {_refusal("INPUT_BYTES must be digits only, not: $2")} ;; esac',
        f'    case "${{3-}}" in *[!0-9]*|0*) {_refusal("ATTEMPT must be 1, 2, 3 and so on, not: $3")} ;; esac',
        '    case "${1-}" in',
    ]
    for name, rule in sheet.rules.items():
        size = '"${2-}"' if rule.minutes_per_gb else "0"
        terms = " ".join(map(_number, (rule.minutes, rule.minutes_per_gb, rule.power, rule.smallest_gb)))
        lines.append(f'        {_shell_word(name)}) set -- {size} "${{3:-1}}" {terms} ;;')
    rounding = ["minutes = int($2 * first); print minutes + (minutes < $2 * first)"]
    if sheet.tiers_min:
        rounding = [
            "tier = 6",
            "for (nth = 1; nth <= $2 && tier < NF; nth++) { tier++; while (tier < NF && $tier < nth * first) tier++ }",
            "print $tier",
        ]
    return "\n".join(
        [
            *lines,
            f"        *) {_refusal('no time limit for ${1-}')} ;;",
            "    esac",
            f'    [ -n "$1" ] || {{ {_refusal("this limit needs INPUT_BYTES")}; }}',
            f'    echo "$@" {" ".join(map(str, sheet.tiers_min))}'.rstrip() + " | awk '{",
            "        gb = $1 / 1e9; if (gb < $6) gb = $6; first = $3 + $4 * gb ^ $5",
            *(f"        {line}" for line in rounding),
            "    }'",
            "}",
            "",
        ]
    )


def _refusal(message: str) -> str:
    return f'echo "time_limit: {message}" >&2; return 1'


def _shell_word(name: str) -> str:
    """Always quoted, since a bare `esac` would end the statement."""
    quoted = shlex.quote(name)
    return quoted if quoted.startswith("'") else f"'{quoted}'"


def _htcondor(sheet: Sheet) -> str:
    lines = [
        f"# {sheet.title}",
        '# Save as limits.sub. In a submit file, set MY.TaskType = "TYPE" and add: include : limits.sub',
        "MY.FirstLimitMinutes = \\",
    ]
    for name, rule in sheet.rules.items():
        # The size is in whole MiB, rounded down.
        minutes = _minutes(rule, "(TransferInputSizeMB + 1) * 0.001048576", "({0} < {1} ? {1} : {0})", "pow({}, {})")
        lines.append(f"    TaskType =?= {_classad_string(name)} ? {minutes} : \\")
    attempt = "(1 + (NumHoldsByReason.JobPolicy ?: 0))"
    lines += ["    undefined", f"MY.NeededMinutes = ceiling({attempt} * FirstLimitMinutes)"]
    limit = "NeededMinutes"
    if sheet.tiers_min:  # ClassAds have no loops, so each attempt has an attribute
        *lower, last = sheet.tiers_min
        attempts = range(1, _HTCONDOR_ATTEMPTS + 1)
        for nth in attempts:
            above = f"TierMinutes{nth - 1} < {{0}} && " if nth > 1 else ""
            choices = map(f"{above}{nth} * FirstLimitMinutes <= {{0}} ? {{0}} : ".format, lower)
            lines.append(f"MY.TierMinutes{nth} = {''.join(choices)}{last}")
        limit = "".join(f"{attempt} == {nth} ? TierMinutes{nth} : " for nth in attempts) + str(last)
    return "\n".join(
        [
            *lines,
            f"MY.LimitMinutes = NeededMinutes =?= undefined ? undefined : {limit}",
            "periodic_hold = JobStatus == 2 && (time() - EnteredCurrentStatus > 60 * LimitMinutes) =?= true",
            'periodic_hold_reason = "exceeded its time limit"',
            f"periodic_release = HoldReasonCode == 3 && NumHoldsByReason.JobPolicy < {_HTCONDOR_ATTEMPTS}",
            "",
        ]
    )


def _classad_string(name: str) -> str:
    """Octal escapes also keep condor_submit from expanding `$(...)`."""
    plain = re.compile(rb"[^A-Za-z0-9_:./ -]")
    return '"' + plain.sub(lambda byte: b"\\%03o" % byte[0][0], name.encode()).decode() + '"'


SYNTAXES = {
    # No process has a dot in its name, but WfFormat writes one for each colon.
    "nextflow": Syntax(_nextflow, "expression", spell=lambda name: name.replace(".", ":")),
    # No quoting keeps other text safe in a profile, whose keys are templates; nor can a rule have such a name.
    "snakemake": Syntax(_snakemake, "task", str.isidentifier),
    "slurm": Syntax(_slurm, "user", user_names_type=True),
    "htcondor": Syntax(_htcondor, "task", user_names_type=True),
}
