"""The Spark applications behind the sample logs. Usage: spark-submit jobs.py JOB INPUT_FOLDER"""

import sys

from pyspark.sql import SparkSession


def kmeans(spark: SparkSession, folder: str) -> None:
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.functions import array_to_vector

    points = spark.read.parquet(f"{folder}/points").select(array_to_vector("features").alias("features"))
    KMeans(k=4, maxIter=3, tol=0.0, initMode="random", seed=1).fit(points)


def sql_join(spark: SparkSession, folder: str) -> None:
    spark.sql(
        """
        SELECT region, count(*) AS orders, sum(amount) AS revenue, avg(amount / credit) AS credit_used
        FROM {orders} JOIN {customers} USING (customer_id)
        GROUP BY region ORDER BY revenue DESC
        """,
        orders=spark.read.parquet(f"{folder}/orders"),
        customers=spark.read.parquet(f"{folder}/customers"),
    ).collect()


def waiting_tasks(spark: SparkSession, folder: str) -> None:
    """Sleeps in place of calls to a slow service, so that a small machine can show many slots at work."""
    for tasks, milliseconds in ((32, "200 + 100 * (id % 4)"), (16, "250L")):
        rows = spark.range(tasks, numPartitions=tasks)
        rows.selectExpr(f"java_method('java.lang.Thread', 'sleep', {milliseconds})").collect()


JOBS = {"kmeans": kmeans, "sql-join": sql_join, "waiting-tasks": waiting_tasks}

if __name__ == "__main__":
    with SparkSession.builder.getOrCreate() as session:
        JOBS[sys.argv[1]](session, sys.argv[2])
