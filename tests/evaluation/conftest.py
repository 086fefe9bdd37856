import pytest


def pytest_itemcollected(item):
    # pycocotools says this on NumPy 2 for every mask that TrackEval decodes.
    item.add_marker(pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning"))
