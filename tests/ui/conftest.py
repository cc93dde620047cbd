import pytest

import nnviz
from nnviz.ui.models.changes import ChangeNotifier
from nnviz.ui.models.document import Document
from nnviz.ui.models.notifications import Notifications
from nnviz.ui.session import Session


@pytest.fixture
def notifications(qapp):
    return Notifications()


@pytest.fixture
def document(notifications):
    return Document(nnviz.load("xnor"), None, notifications, ChangeNotifier())


@pytest.fixture
def session(qapp):
    session = Session(nnviz.load("xnor-learn"))
    yield session
    session.close()


@pytest.fixture
def record_signals():
    """Return a function that connects every signal of a model to a list of emitted signal names."""

    def connect_signals(model):
        names = []
        for name, member in vars(type(model)).items():
            if type(member).__name__ == "Signal":
                getattr(model, name).connect(lambda *arguments, name=name: names.append(name))
        return names

    return connect_signals
