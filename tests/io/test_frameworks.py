import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nnviz.errors import InputError
from nnviz.io.models.frameworks import from_sklearn, from_torch

X = np.random.default_rng(0).normal(size=(30, 3))


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize(("activation", "class_count"), [("logistic", 2), ("relu", 3), ("identity", None)])
def test_sklearn_conversion_matches_predictions(activation, class_count):
    model = (MLPClassifier if class_count else MLPRegressor)(
        hidden_layer_sizes=(4, 2), activation=activation, max_iter=2, random_state=0
    )
    with pytest.raises(InputError, match="fitted"):
        from_sklearn(model)
    model.fit(X, np.arange(30) % (class_count or 30))
    h = from_sklearn(model).predict(X)
    np.testing.assert_allclose(
        h, model.predict_proba(X)[:, -h.shape[1] :] if class_count else model.predict(X)[:, None]
    )


def test_torch_conversion_matches_outputs_and_rejects_unsupported_layers():
    torch = pytest.importorskip("torch")
    nn = torch.nn
    hidden_block = nn.Sequential(nn.Linear(3, 4, bias=False), nn.Tanh(), nn.Dropout())
    model = (
        nn.Sequential(nn.Flatten(), hidden_block, nn.Linear(4, 3), nn.ReLU(), nn.Linear(3, 2), nn.Softmax(1))
        .double()
        .eval()
    )
    np.testing.assert_allclose(from_torch(model).predict(X), model(torch.tensor(X)).detach())
    for modules in (
        [nn.Linear(3, 3), nn.LayerNorm(3)],
        [nn.Conv2d(2, 2, 3, groups=2), nn.Flatten(), nn.Linear(2, 3)],
        [nn.Linear(3, 3), nn.Softmax(0)],
        [nn.Linear(3, 3), nn.Softmax(1), nn.Linear(3, 1)],
    ):
        with pytest.raises(InputError, match="cannot represent"):
            from_torch(nn.Sequential(*modules))


@pytest.mark.parametrize("names", [["no", "Yes"], ["5", "10", "20"], ["b", "A", "c"], [3, 7, 11]])
def test_sklearn_keeps_class_order(names):
    y = np.array(names)[X[:, : len(names)].argmax(axis=1)]
    model = make_pipeline(StandardScaler(), MLPClassifier((6,), solver="lbfgs", random_state=0)).fit(X, y)
    expected = -np.log(model.predict_proba(X)[np.arange(30), np.searchsorted(model.classes_, y)]).mean()
    assert from_sklearn(model).cost(X, y) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("output_count", [1, 3])
def test_torch_logits_use_cross_entropy(output_count):
    torch = pytest.importorskip("torch")
    nn, y = torch.nn, np.arange(30) % max(2, output_count)
    model = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, output_count)).double()
    logits = model(torch.tensor(X)).detach()
    if output_count == 1:
        expected = nn.BCEWithLogitsLoss()(logits[:, 0], torch.tensor(y).double())
    else:
        expected = nn.CrossEntropyLoss()(logits, torch.tensor(y))
    assert from_torch(model).cost(X, y) == pytest.approx(float(expected))
    np.testing.assert_allclose(from_torch(model).predict(X), logits)


def test_torch_convolutions_take_the_image_size_from_the_data():
    torch = pytest.importorskip("torch")
    nn, images = torch.nn, np.random.default_rng(0).random((5, 2, 9, 7))
    features = [nn.Conv2d(2, 3, (2, 3), padding=(0, 1)), nn.BatchNorm2d(3), nn.LeakyReLU(0.1)]
    for head in (
        [nn.MaxPool2d(2, ceil_mode=True), nn.Flatten(), nn.Dropout(), nn.Linear(48, 2)],
        [nn.ZeroPad2d((1, 0, 0, 2)), nn.Conv2d(3, 2, 3, 2), nn.AdaptiveAvgPool2d(1), nn.Flatten()],
    ):
        model = nn.Sequential(*features, *head).double()
        model(torch.tensor(images))  # updates the running statistics
        logits, y = model.eval()(torch.tensor(images)).detach(), np.arange(5) % 2
        np.testing.assert_allclose(from_torch(model).predict(images), logits)
        np.testing.assert_allclose(from_torch(model, (2, 9, 7)).predict(images), logits)
        expected = nn.CrossEntropyLoss()(logits, torch.tensor(y))
        assert from_torch(model).cost(images, y) == pytest.approx(float(expected))
