import logging
import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

_NOT_OURS = ("`memory_attention_rope_theta` is deprecated",)  # a key in SAM 2's published config


def pytest_configure(config):
    """The processes that tests start are held to the filters in pyproject.toml too, except that for UserWarning:
    this variable takes no patterns."""
    os.environ["PYTHONWARNINGS"] = ",".join(config.getini("filterwarnings"))


@pytest.fixture(scope="session", autouse=True)
def logged_deprecations():
    """transformers, timm and ultralytics log theirs, and their loggers do not pass them on to pytest's handlers."""
    make_record, messages = logging.getLogRecordFactory(), []

    def noting(*arguments, **keywords):
        record = make_record(*arguments, **keywords)
        if "deprecat" in str(record.msg).lower() and not any(text in str(record.msg) for text in _NOT_OURS):
            messages.append(f"{record.name}: {record.msg}")
        return record

    logging.setLogRecordFactory(noting)
    yield messages
    logging.setLogRecordFactory(make_record)


@pytest.fixture(autouse=True)
def fail_on_logged_deprecations(logged_deprecations):
    yield
    found, logged_deprecations[:] = logged_deprecations.copy(), []
    assert not found
