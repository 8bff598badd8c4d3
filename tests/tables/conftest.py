import pytest

from cuefuse_tables.readers import SheetReader


@pytest.fixture
def table(tmp_path):
    """Reads the text of a CSV file, with the reader's options."""

    def read(text, **options):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return SheetReader(**options).read(tmp_path / "table.csv")

    return read
