"""The tables that a Spark event log fills."""

from typing import Annotated

from ..schema import After, Before, Record


class SparkRun(Record, kw_only=True):
    """One application attempt. From `executor_run_s` on, totals cover all task attempts, failed ones included."""

    table = "spark_runs"

    run_id: Annotated[str, Before("Identity, the same for every copy of the run and while its log grows")]
    source: Annotated[str, Before("The log's file, or its folder if it has several")]
    app: Annotated[str, Before("The group: the name without dates, counters and UUIDs")]
    app_from: Annotated[str, Before("What the group rests on: `name`, `job tag` or `stage shape`")]
    app_name: Annotated[str | None, Before("The name as logged")] = None
    app_id: Annotated[str | None, Before("Spark's application id")] = None
    app_attempt: Annotated[str | None, Before("Spark's attempt id")] = None
    spark_version: Annotated[str | None, Before("As logged")] = None
    cluster_manager: Annotated[str | None, Before("`local`, `yarn`, `kubernetes`, `standalone`, ...")] = None
    started_at: Annotated[int | None, Before("Start of the application")] = None
    status: Annotated[str, After("`succeeded`, `failed` or `incomplete`")]
    flags: Annotated[list[str], After("Any of `partial`, `compacted`, `streaming`, `no-end-event`, `bad-lines`")] = []
    n_events: Annotated[int, After("Lines read; of two copies of a run, the one with more is kept")] = 0
    runtime_s: Annotated[float | None, After("From start to end event; null without either")] = None
    observed_s: Annotated[float | None, After("From start to last event, if there is no end but all jobs finished")] = (
        None
    )
    cores: Annotated[int | None, Before("Most executor cores held at once")] = None
    cores_mean: Annotated[float | None, After("Executor cores, averaged over time")] = None
    cores_cap: Annotated[int | None, Before("Under dynamic allocation, the most cores that the settings allow")] = None
    cores_timeline_s: Annotated[list[float], After("Seconds since the start at which the executor cores changed")] = []
    cores_timeline: Annotated[list[int], After("Executor cores held from each of those moments on")] = []
    executors: Annotated[int | None, Before("Most executors held at once")] = None
    dynamic_allocation: Annotated[bool | None, Before("Whether executors came and went on demand")] = None
    executor_cores: Annotated[int | None, Before("Cores of one executor")] = None
    executor_memory_bytes: Annotated[int | None, Before("Heap of one executor")] = None
    driver_memory_bytes: Annotated[int | None, Before("Heap of the driver")] = None
    task_cpus: Annotated[float | None, Before("`spark.task.cpus`")] = None
    settings: Annotated[dict[str, str], Before("Settings on the allow-list")] = {}
    data_size: Annotated[float | None, Before("Bytes of input, without cached re-reads")] = None
    data_size_from: Annotated[str | None, Before("`setting`, `files scanned` or `first reads`")] = None
    n_jobs: Annotated[int, After("Jobs")] = 0
    n_failed_jobs: Annotated[int, After("Jobs that failed")] = 0
    n_stages: Annotated[int, After("Completed stage attempts")] = 0
    n_tasks: Annotated[int, After("Successful tasks")] = 0
    n_failed_tasks: Annotated[int, After("Task attempts that failed")] = 0
    busy_s: Annotated[float | None, After("Time during which at least one job ran")] = None
    stage_tasks_min: Annotated[int | None, After("Fewest tasks in a stage")] = None
    stage_tasks_max: Annotated[int | None, After("Most tasks in a stage")] = None
    stage_tasks_mean: Annotated[float | None, After("Mean tasks per stage")] = None
    stage_tasks_std: Annotated[float | None, After("Standard deviation of tasks per stage")] = None
    task_mean_s: Annotated[float | None, After("Mean time of a successful task")] = None
    task_max_s: Annotated[float | None, After("Longest successful task")] = None
    shuffle_mean_s: Annotated[float | None, After("Mean fetch wait plus write time of a successful task")] = None
    shuffle_max_s: Annotated[float | None, After("Longest fetch wait plus write time of a successful task")] = None
    executor_run_s: Annotated[float | None, After("Run time, with GC, fetch wait and shuffle write")] = None
    executor_cpu_s: Annotated[float | None, After("Processor time")] = None
    deserialize_s: Annotated[float | None, After("Time to deserialise the task")] = None
    gc_s: Annotated[float | None, After("Garbage collection")] = None
    input_bytes: Annotated[int | None, After("Bytes read, cached re-reads included")] = None
    input_records: Annotated[int | None, After("Records read")] = None
    output_bytes: Annotated[int | None, After("Bytes written")] = None
    shuffle_read_bytes: Annotated[int | None, After("Local and remote shuffle bytes read")] = None
    shuffle_write_bytes: Annotated[int | None, After("Shuffle bytes written")] = None
    shuffle_fetch_wait_s: Annotated[float | None, After("Time waiting for shuffle blocks")] = None
    shuffle_write_s: Annotated[float | None, After("Time writing shuffle files")] = None
    memory_spill_bytes: Annotated[int | None, After("Spilled data, at its size in memory")] = None
    disk_spill_bytes: Annotated[int | None, After("The same data, at its size on disk")] = None
    peak_memory_bytes: Annotated[int | None, After("Most execution memory that one task used")] = None


class SparkStage(Record, kw_only=True):
    """One stage attempt; skipped stages have no row. Totals cover all task attempts, failed ones included."""

    table = "spark_stages"

    run_id: Annotated[str, Before("The run, in `spark_runs`")]
    stage_id: Annotated[int, After("Spark's stage id")]
    stage_attempt: Annotated[int, After("0 for the first attempt")]
    name: Annotated[str | None, After("The operation and its place in the code")] = None
    parent_ids: Annotated[list[int], After("Stages whose output it reads, skipped ones included")] = []
    job_ids: Annotated[list[int], After("Jobs that list it")] = []
    status: Annotated[str, After("`succeeded`, `failed` or `incomplete`")]
    submitted_at: Annotated[int | None, After("When it was submitted")] = None
    completed_at: Annotated[int | None, After("When it completed or failed")] = None
    task_cpus: Annotated[float | None, After("Cores that each of its tasks takes")] = None
    n_planned_tasks: Annotated[int | None, After("Tasks that it had to run")] = None
    n_tasks: Annotated[int, After("Successful tasks")] = 0
    n_failed_tasks: Annotated[int, After("Task attempts that failed")] = 0
    task_mean_s: Annotated[float | None, After("Mean time of a successful task")] = None
    task_max_s: Annotated[float | None, After("Longest successful task")] = None
    executor_run_s: Annotated[float | None, After("Run time, with GC, fetch wait and shuffle write")] = None
    executor_cpu_s: Annotated[float | None, After("Processor time")] = None
    deserialize_s: Annotated[float | None, After("Time to deserialise the task")] = None
    gc_s: Annotated[float | None, After("Garbage collection")] = None
    input_bytes: Annotated[int | None, After("Bytes read, cached re-reads included")] = None
    input_records: Annotated[int | None, After("Records read")] = None
    output_bytes: Annotated[int | None, After("Bytes written")] = None
    shuffle_read_bytes: Annotated[int | None, After("Local and remote shuffle bytes read")] = None
    shuffle_write_bytes: Annotated[int | None, After("Shuffle bytes written")] = None
    shuffle_fetch_wait_s: Annotated[float | None, After("Time waiting for shuffle blocks")] = None
    shuffle_write_s: Annotated[float | None, After("Time writing shuffle files")] = None
    memory_spill_bytes: Annotated[int | None, After("Spilled data, at its size in memory")] = None
    disk_spill_bytes: Annotated[int | None, After("The same data, at its size on disk")] = None
    peak_memory_bytes: Annotated[int | None, After("Most execution memory that one task used")] = None


class SparkTask(Record, kw_only=True):
    """One task attempt. A `resubmitted` row marks a success whose output was lost, and has no times or metrics."""

    table = "spark_tasks"

    run_id: Annotated[str, Before("The run, in `spark_runs`")]
    stage_id: Annotated[int, After("Spark's stage id")]
    stage_attempt: Annotated[int, After("0 for the stage's first attempt")]
    task_id: Annotated[int | None, After("Spark's task id")] = None
    task_index: Annotated[int | None, After("Its place in the stage attempt, which its retries share")] = None
    partition: Annotated[int | None, After("The partition that it computes; logged since Spark 3.3")] = None
    attempt: Annotated[int | None, After("0 for the first try")] = None
    executor_id: Annotated[str | None, After("Spark's executor id")] = None
    host: Annotated[str | None, After("The executor's machine")] = None
    speculative: Annotated[bool | None, After("Whether it was a second copy of a slow task")] = None
    status: Annotated[str, After("`succeeded`, `failed`, `killed` or `resubmitted`")]
    launched_at: Annotated[int | None, After("When the driver sent it off")] = None
    finished_at: Annotated[int | None, After("When the driver learned of its end")] = None
    duration_s: Annotated[float | None, After("From launch to finish")] = None
    executor_run_s: Annotated[float | None, After("Run time, with GC, fetch wait and shuffle write")] = None
    executor_cpu_s: Annotated[float | None, After("Processor time")] = None
    deserialize_s: Annotated[float | None, After("Time to deserialise the task")] = None
    gc_s: Annotated[float | None, After("Garbage collection")] = None
    input_bytes: Annotated[int | None, After("Bytes read, cached re-reads included")] = None
    input_records: Annotated[int | None, After("Records read")] = None
    output_bytes: Annotated[int | None, After("Bytes written")] = None
    shuffle_read_bytes: Annotated[int | None, After("Local and remote shuffle bytes read")] = None
    shuffle_write_bytes: Annotated[int | None, After("Shuffle bytes written")] = None
    shuffle_fetch_wait_s: Annotated[float | None, After("Time waiting for shuffle blocks")] = None
    shuffle_write_s: Annotated[float | None, After("Time writing shuffle files")] = None
    memory_spill_bytes: Annotated[int | None, After("Spilled data, at its size in memory")] = None
    disk_spill_bytes: Annotated[int | None, After("The same data, at its size on disk")] = None
    peak_memory_bytes: Annotated[int | None, After("Most execution memory that it used")] = None
