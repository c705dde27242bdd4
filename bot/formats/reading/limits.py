"""How much one file or one launch's output may hold."""

MAX_BYTES = 128 << 20
MAX_LINES = 5_000_000
MAX_ROWS = 500_000
#: Demangled kernel names reach several thousand characters.
MAX_NAME = 50_000
#: A longer label is cut.
MAX_LABEL = 2_000
#: How long a query of a database may take.
MAX_SECONDS = 20

TOO_LARGE = f"larger than the limit of {MAX_BYTES >> 20} MiB; split it, or leave the logs out"
TOO_MANY_ROWS = f"more than the limit of {MAX_ROWS:,} rows; split it"
