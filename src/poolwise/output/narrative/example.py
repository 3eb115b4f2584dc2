"""What `example` says."""

SUMMARY = "Generated data: none of these results is real."


def title(table: str) -> str:
    return f"Example {table}"
