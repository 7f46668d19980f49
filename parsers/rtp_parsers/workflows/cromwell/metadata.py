"""The parts of Cromwell's metadata that we read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec


class _Part(msgspec.Struct, rename="camel"):
    pass


class Event(_Part):
    description: str = ""
    start_time: str | None = None
    end_time: str | None = None


class Caching(_Part):
    hit: bool = False
    result: str = ""


class CloudMachine(_Part):
    machine_type: str = ""


class Call(_Part):
    execution_status: str = ""
    shard_index: int = -1
    attempt: int = 1
    backend: str = ""
    backend_status: str = ""
    job_id: str | int | None = None
    return_code: int | None = None
    start: str | None = None
    end: str | None = None
    execution_events: list[Event] = []
    call_caching: Caching = msgspec.field(default_factory=Caching)
    jes: CloudMachine = msgspec.field(default_factory=CloudMachine)
    runtime_attributes: dict[str, Any] = {}
    inputs: dict[str, Any] | None = None
    outputs: Any = None
    failures: Any = None
    sub_workflow_id: str | None = None
    sub_workflow_metadata: "Workflow | None" = None


class Workflow(_Part):
    id: str = ""
    root_workflow_id: str | None = None
    workflow_name: str | None = None
    calls: dict[str, list[Call]] = {}


class Leaf(NamedTuple):
    """A call that is not an expanded sub-workflow. `name` is unique in the whole run."""

    name: str
    qualified_name: str
    workflow_id: str
    call: Call


def leaves(workflow: Workflow, prefix: str = "") -> Iterator[Leaf]:
    for qualified_name, calls in workflow.calls.items():
        for call in calls:
            shard = f"[{call.shard_index}]" if call.shard_index >= 0 else ""
            name = prefix + qualified_name.rpartition(".")[2] + shard
            if call.sub_workflow_metadata:
                yield from leaves(call.sub_workflow_metadata, name + "/")
            else:
                yield Leaf(name, qualified_name, workflow.id, call)


def strings_in(value: Any) -> Iterator[str]:
    """Every string in a WDL value, however its arrays, maps and pairs nest."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
