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
        ("sales_2025-06-27_10pct", "sales_10pct"),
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
            "sun position",
            "top 10 markets",
            "march madness",
            "chip_OCT4",
            "market decoder",
            "数据 é",
            "NDS - Power Run",
        ),
    ],
)
def test_identities_are_kept(name):
    assert without_varying_parts(name) == name


@pytest.mark.parametrize(
    "date",
    [
        *("27.06.25", "27Jun25", "27-JUN-25", "27 June", "Jun 27", "June 27th, 2025", "1st July 2025", "2025年6月27日"),
        *("Friday, June 27, 2025", "Fri Jun 27 01:30:00 CEST 2025", "Fri, 27 Jun 2025 01:30:00 GMT", "Fri 2025-06-27"),
        *("2025-06-27 01:30:00 EDT", "2025-06-27 11pm", "year=2025/month=06/day=27", "ts=1719451200"),
    ],
)
def test_a_date_is_dropped_however_it_is_spelled(date):
    assert without_varying_parts(f"etl {date}") == "etl"
    assert without_varying_parts(f"etl_{date}_orders") == "etl_orders"
