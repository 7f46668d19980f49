import pytest

from rtp_parsers.names import without_varying_parts


@pytest.mark.parametrize(
    ("name", "stable"),
    [
        ("NewYorkTaxiData_2025_06_27_00_24_44", "NewYorkTaxiData"),
        ("etl 2025-06-27T01:30:00+00:00", "etl"),
        ("etl-20250627-0130-orders", "etl-orders"),
        ("etl20250627", "etl"),
        ("2025-06-27 load orders", "load orders"),
        ("report (27/06/2025)", "report"),
        ("report [27 Jun 2025 01:30]", "report"),
        ("billing June 2025", "billing"),
        ("billing_2025-06", "billing"),
        ("ingest_1719451200123", "ingest"),
        ("ingest-3f2b8c1e-9a7d-4e21-b0c4-5d6e7f8a9b0c-orders", "ingest-orders"),
        ("ingest-110be3a8424d4a2789cb88134418217b", "ingest"),
        ("deploy 9fceb02", "deploy"),
        ("etl run 17 orders", "etl orders"),
        ("etl_run17", "etl"),
        ("Daily ETL #42", "Daily ETL"),
        ("etl-17", "etl"),
        ("align_003_2", "align"),
        ("mProject_ID0000012", "mProject"),
        ("tpcds_q26_2025-06-27", "tpcds_q26"),
        ("query 26 - 3", "query 26"),
        ("step-1-20250627", "step-1"),
        ("2025-06-27", ""),
        ("17", ""),
    ],
)
def test_varying_parts_are_dropped(name, stable):
    assert without_varying_parts(name) == stable


@pytest.mark.parametrize(
    "name",
    [
        *("q26", "query 26", "tpcds_q26", "TPC-H 3", "step-1", "s3_to_db2", "etl v2", "etl 2.1", "01_load"),
        *(
            "kmeans k=10",
            "top 10 products",
            "ReduceByKey8cores",
            "defaced",
            "market decoder",
            "数据 é",
            "NDS - Power Run",
        ),
    ],
)
def test_identities_are_kept(name):
    assert without_varying_parts(name) == name
