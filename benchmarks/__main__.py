"""python -m benchmarks [NAME ...] [--publish]: run benchmarks and print their tables."""

import argparse
import re
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
PAGES = HERE.parent / "docs" / "benchmarks.md", HERE / "README.md"


def publish(name: str, tables: str) -> None:
    """Replace what stands between this benchmark's two markers."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    section = f"{start}\n`python -m benchmarks {name}`\n\n{tables}{end}"
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        text = re.sub(f"{start}.*?{end}", lambda _: section, text, flags=re.DOTALL)
        page.write_text(text, encoding="utf-8")


def main() -> None:
    listed = re.findall(r"<!-- (\w+) -->", "".join(page.read_text("utf-8") for page in PAGES))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=listed, help=f"default: {' '.join(listed)}")
    parser.add_argument("--publish", action="store_true", help="rewrite the published tables")
    options = parser.parse_args()
    for name in options.names:
        tables = "\n".join(table.markdown() for table in import_module(f"benchmarks.{name}").run())
        print(tables, flush=True)
        if options.publish:
            publish(name, tables)


if __name__ == "__main__":
    main()
