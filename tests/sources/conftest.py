import pytest

from tests.sources.reading import Read


@pytest.fixture
def read(tmp_path):
    """Stage a path, or text or bytes saved under `name`, with the given reading settings."""

    def read(source, name="log.csv", with_code=True, **settings):
        if isinstance(source, str | bytes):
            content = source.encode() if isinstance(source, str) else source
            source = tmp_path / name
            source.write_bytes(content)
        return Read(source, tmp_path / "scratch", with_code=with_code, **settings)

    return read
