"""Whether the report tells the truth, and the fill beats the simple rules, on 200 tables that mix all kinds."""

from collections.abc import Iterator

from benchmarks import mixed_tables
from benchmarks.harness import Row

TABLES = 200


def run() -> Iterator[Row]:
    found, given = (
        [each for seed in range(TABLES) for each in mixed_tables.outcomes(seed)],
        f"{TABLES} tables",
    )
    misled = 100 * (1 - mixed_tables.honest_share(found))
    yield Row("true error over 1.5 times the reported", "Python", given, misled, "the target", 5, 1, "%")
    beaten = len(mixed_tables.beaten(found))
    yield Row(
        "over 10% worse than a simple rule", "Python", given, beaten, "all quantities", len(found), 0, ""
    )
    for kind in dict.fromkeys(mixed_tables.KINDS):
        outside = 100 * (1 - mixed_tables.coverage(found, kind))
        yield Row("outside the 90% interval", "Python", f"{given}, {kind}", outside, "nominal", 10, 1.5, "%")
