"""The limits in each system's own syntax. A task's name comes from a log, so each format escapes it."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from .rule import Rule


@dataclass(frozen=True)
class Sheet:
    """What is to be written."""

    title: str
    rules: Mapping[str, Rule]
    tiers_min: tuple[int, ...]
    size_expressions: Mapping[str, str]
    """For Nextflow: the user's own Groovy for the bytes of a process's input."""


@dataclass(frozen=True)
class Syntax:
    write: Callable[[Sheet], str]
    size_from: Literal["task", "user", "expression"]
    """Whether the system measures the task's own inputs, or the user passes a size or must say how to compute it."""
    can_name: Callable[[str], bool] = bool
    user_names_type: bool = False
    """Whether the user says of which type a job is. Otherwise only the system's own names match."""


def _number(value: float) -> str:
    return f"{value:.12f}".rstrip("0").rstrip(".") if value >= 1e-9 else repr(value)


def _minutes(rule: Rule, gigabytes: str, power: str) -> str:
    """`power` is a template for raising the first value to the second."""
    if not rule.minutes_per_gb:
        return _number(rule.minutes)
    growth = gigabytes if rule.power == 1 else power.format(gigabytes, _number(rule.power))
    return f"({_number(rule.minutes)} + {_number(rule.minutes_per_gb)} * {growth})"


def _nextflow(sheet: Sheet) -> str:
    lines = [
        f"// {sheet.title}",
        "// Save as limits.config and pass it with -c. A limit rises only if errorStrategy retries the task.",
        "process {",
    ]
    for name, rule in sheet.rules.items():
        gigabytes = f"(({sheet.size_expressions.get(name)}) as double) / 1e9"
        minutes = f"task.attempt * {_minutes(rule, gigabytes, 'Math.pow({}, {})')}"
        if rule.minutes_per_gb:
            minutes = f"(Math.ceil({minutes}) as long)"
        if sheet.tiers_min:
            minutes = f"({list(sheet.tiers_min)}.find {{ tier -> tier >= {minutes} }} ?: {sheet.tiers_min[-1]})"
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
        minutes = f"attempt * {_minutes(rule, '(input.size / 1e9)', '{} ** {}')}"
        if sheet.tiers_min:
            minutes = f"min([tier for tier in {list(sheet.tiers_min)} if tier >= {minutes}] + [{sheet.tiers_min[-1]}])"
        elif rule.minutes_per_gb:
            minutes = f"int({minutes}) + 1"
        lines += [f"  {json.dumps(name, ensure_ascii=False)}:", f'    runtime: "{minutes}"']
    return "\n".join([*lines, ""])


def _slurm(sheet: Sheet) -> str:
    lines = [
        f"# {sheet.title}",
        '# Source this file, then: sbatch --time="$(time_limit TYPE [INPUT_BYTES] [ATTEMPT])" ...',
        "time_limit() {",
        '    case "$1" in',
    ]
    for name, rule in sheet.rules.items():
        size = '"${2:?this limit needs INPUT_BYTES}"' if rule.minutes_per_gb else "0"
        terms = " ".join(map(_number, (rule.minutes, rule.minutes_per_gb, rule.power)))
        lines.append(f'        {_shell_word(name)}) set -- {terms} {size} "${{3:-1}}" ;;')
    return "\n".join(
        [
            *lines,
            '        *) echo "no time limit for $1" >&2; return 1 ;;',
            "    esac",
            f'    echo "$*" {" ".join(map(str, sheet.tiers_min))}'.rstrip() + " | awk '{",
            "        exact = $5 * ($1 + $2 * ($4 / 1e9) ^ $3); minutes = int(exact); minutes += minutes < exact",
            *(["        for (i = 6; i < NF && $i < minutes; i++); minutes = $i"] if sheet.tiers_min else []),
            "        print minutes",
            "    }'",
            "}",
            "",
        ]
    )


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
        minutes = _minutes(rule, "((TransferInputSizeMB + 1) * 0.001048576)", "pow({}, {})")
        lines.append(f"    TaskType =?= {_classad_string(name)} ? {minutes} : \\")
    minutes = "ceiling((1 + (NumHoldsByReason.JobPolicy ?: 0)) * FirstLimitMinutes)"
    lines += ["    undefined", f"MY.NeededMinutes = {minutes}"]
    tiers = "".join(f"NeededMinutes <= {tier} ? {tier} : " for tier in sheet.tiers_min[:-1])
    limit = f"{tiers}{sheet.tiers_min[-1]}" if sheet.tiers_min else "NeededMinutes"
    return "\n".join(
        [
            *lines,
            f"MY.LimitMinutes = NeededMinutes =?= undefined ? undefined : {limit}",
            "periodic_hold = JobStatus == 2 && (time() - EnteredCurrentStatus > 60 * LimitMinutes) =?= true",
            'periodic_hold_reason = "exceeded its time limit"',
            "periodic_release = HoldReasonCode == 3 && NumHoldsByReason.JobPolicy < 3",
            "",
        ]
    )


def _classad_string(name: str) -> str:
    """Octal escapes also keep condor_submit from expanding `$(...)`."""
    plain = re.compile(rb"[^A-Za-z0-9_:./ -]")
    return '"' + plain.sub(lambda byte: b"\\%03o" % byte[0][0], name.encode()).decode() + '"'


SYNTAXES = {
    "nextflow": Syntax(_nextflow, "expression"),
    # No quoting keeps other text safe in a profile, whose keys are templates; nor can a rule have such a name.
    "snakemake": Syntax(_snakemake, "task", str.isidentifier),
    "slurm": Syntax(_slurm, "user", user_names_type=True),
    "htcondor": Syntax(_htcondor, "task", user_names_type=True),
}
