"""Servers on loopback, and logs to give them, for the tests of Spark and of remote paths."""

import logging
import os
from contextlib import contextmanager
from string import ascii_lowercase

import pytest
from helpers import FIXTURES

from rtp.filesystem import locate
from rtp.store.reader import read_rows
from rtp.store.tables import RECORDS
from rtp_parsers.sources import Source

_LOG = FIXTURES / "spark" / "stage-retry" / "local-1798195402719"
_ENDED_MS = 1798195419432


def write_logs(folder, apps, runs):
    """Copies of one real event log, each with its own application, id, cores and end."""
    folder.mkdir(parents=True)
    text = _LOG.read_text()
    for app, letter in enumerate(ascii_lowercase[:apps]):
        for run in range(runs):
            name, cores = f"local-{1000 * app + run}", 2 + run % 6
            copy = text.replace(_LOG.name, name).replace('"stage-retry"', f'"job-{letter}"')
            copy = copy.replace('"Total Cores":2', f'"Total Cores":{cores}')
            (folder / name).write_text(copy.replace(str(_ENDED_MS), str(_ENDED_MS + 60_000 * (app + 1) // cores + run)))
    return folder


def table_rows(store):
    """Each table's rows in a fixed order, without what depends on where the logs were."""
    tables = {}
    for record in set(RECORDS) - {Source}:
        table = read_rows(locate(store), record)
        table = table.drop_columns([name for name in ("bundle_id", "source") if name in table.column_names])
        tables[record.table] = sorted(map(repr, table.to_pylist()))
    return tables


@contextmanager
def s3_server():
    """A client of a server on loopback. Meanwhile the environment leads every S3 client there, and nowhere else."""
    import boto3
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            patch.delenv(name)
        settings = {
            "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        try:
            yield boto3.session.Session().client("s3")
        finally:
            server.stop()


def upload(client, folder, bucket, prefix):
    for file in folder.iterdir():
        client.put_object(Bucket=bucket, Key=f"{prefix}/{file.name}", Body=file.read_bytes())
