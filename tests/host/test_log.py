import pytest

from catagent import log


@pytest.fixture
def folder(tmp_path):
    log.start_logging(tmp_path)
    yield tmp_path
    log.logger.handlers.pop().close()


def test_an_unexpected_error_is_logged_without_its_text(folder):
    private = "tangerine"
    with pytest.raises(KeyError) as caught:
        {}[private]
    error = log.explain(caught.value)
    written = (folder / log.FILE_NAME).read_text()
    assert (error.code, "KeyError" in written, __file__ in written) == ("internal_error", True, True)
    assert private not in written + error.message


def test_the_log_rotates_and_stays_small(folder):
    for _ in range(500):
        log.logger.info("x" * 10_000)
    sizes = [file.stat().st_size for file in folder.iterdir()]
    assert len(sizes) == 3
    assert max(sizes) <= log.MAX_BYTES
