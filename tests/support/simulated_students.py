"""Students who solve an exercise from the given values of its key, in plain numpy and without nnviz.

A student rounds every product and every intermediate value, and carries a planted error forward.
"""

import itertools

import numpy as np


class Student:
    """`errors` maps an answer's name to a function that changes its value before it is used further."""

    def __init__(self, decimals=None, errors=None):
        self.decimals, self.errors, self.answers = decimals, errors or {}, {}

    def round_value(self, value):
        return np.asarray(value, float) if self.decimals is None else np.round(value, self.decimals)

    def record_answer(self, name, value):
        self.answers[name] = self.round_value(self.errors.get(name, np.asarray)(self.round_value(value)))
        return self.answers[name]

    def compute_product(self, matrix, columns):
        return self.round_value(np.asarray(matrix)[:, :, None] * columns[None]).sum(axis=1)

    def apply_activation(self, name, z):
        if name == "sigmoid":
            return 1 / (1 + self.round_value(np.exp(-z)))
        if name == "softmax":
            return self.round_value(np.exp(z)) / self.round_value(np.exp(z)).sum(axis=0)
        return {"tanh": np.tanh(z), "relu": np.maximum(z, 0), "linear": z}[name]

    def compute_slope(self, name, a):
        return self.round_value(
            {"sigmoid": a * (1 - a), "tanh": 1 - a**2, "relu": a > 0, "linear": a**0}[name] * 1.0
        )

    def compute_answers(self, key):
        """Return the answers by their names in the theta notation."""
        getattr(self, f"compute_{key['type']}_answers")(key)
        return self.answers

    def compute_forward_answers(self, key):
        a = {1: np.atleast_2d(key["x"]).T}
        m = a[1].shape[1]

        def record_layer(name, values):
            if 1 in values.shape:
                return self.record_answer(name, values.ravel()).reshape(-1, m)
            return self.record_answer(name, values.T).T

        for l, (theta, name) in enumerate(zip(key["theta"], [*key["activation"], key["output"]]), 2):
            z = record_layer(f"z{l}", self.compute_product(theta, np.vstack([np.ones(m), a[l - 1]])))
            a[l] = record_layer(f"a{l}", self.apply_activation(name, z))
        return a

    def compute_costs(self, key, h):
        y = np.atleast_2d(key["y"]).T
        if key["cost"] == "squared":
            return self.round_value((h - y) ** 2 / 2).sum(axis=0)
        costs = -y * np.log(h) if key["output"] == "softmax" else -np.log(np.where(y, h, 1 - h))
        return self.round_value(costs).sum(axis=0)

    def compute_penalty(self, key, m):
        weights = np.concatenate([np.array(theta)[:, 1:].ravel() for theta in key["theta"]])
        if key["penalty"] == "l1":
            return self.round_value(key["lambda"] / m) * np.abs(weights).sum()
        return self.round_value(key["lambda"] / (2 * m)) * (weights**2).sum()

    def compute_cost_answers(self, key):
        a, m = self.compute_forward_answers(key), len(key["x"])
        costs = self.record_answer("losses", self.compute_costs(key, a[len(a)]))
        penalty = self.record_answer("penalty", self.compute_penalty(key, m))
        self.record_answer("J", self.round_value(costs.sum() / m) + penalty)

    def compute_backprop_answers(self, key):
        a, thetas = self.compute_forward_answers(key), dict(enumerate(map(np.array, key["theta"]), 1))
        L = len(a)
        self.record_answer(
            "J", self.compute_costs(key, a[L])[0] + self.round_value(self.compute_penalty(key, 1))
        )
        h = a[L].ravel()
        error = h - key["y"]
        if key["cost"] == "squared" and key["output"] == "softmax":
            error = (error - self.round_value(error * h).sum()) * h
        elif key["cost"] == "squared":
            error = error * self.compute_slope(key["output"], h)
        delta = {L: self.record_answer(f"delta{L}", error)}
        for l in range(L - 1, 1, -1):
            back = self.compute_product(thetas[l][:, 1:].T, delta[l + 1][:, None])
            slopes = self.compute_slope(key["activation"][l - 2], a[l])
            delta[l] = self.record_answer(f"delta{l}", (back * slopes).ravel())
        D = {}
        for l, theta in thetas.items():
            slope = np.sign(theta) if key["penalty"] == "l1" else theta.copy()
            slope[:, 0] = 0
            products = self.round_value(np.outer(delta[l + 1], np.append(1, a[l])))
            D[l] = self.record_answer(f"D{l}", products + key["lambda"] * slope)
        for l, theta in thetas.items():
            self.record_answer(f"Theta{l}_new", theta - self.round_value(key["alpha"] * D[l]))

    def compute_gate_answers(self, key):
        """Train a perceptron, which finds other weights than the key's."""
        rows = np.array([(1, *bits) for bits in itertools.product((0, 1), repeat=4)])
        for number, gate in enumerate(key["gates"], 1):
            signs, weights = 2 * compute_gate_targets(gate, rows[:, 1:]) - 1, np.zeros(5)
            while len(wrong := np.flatnonzero(signs * (rows @ weights) <= 0)):
                weights += signs[wrong[0]] * rows[wrong[0]]
            self.record_answer(f"gate{number}", weights)

    def compute_shapes_answers(self, key):
        sizes = [*key["input_shape"], *(int(token.split(":")[1]) for token in key["layers"].split(","))]
        pairs = enumerate(itertools.pairwise(sizes), 1)
        shapes = [self.record_answer(f"Theta{l}_shape", [unit_count, n + 1]) for l, (n, unit_count) in pairs]
        self.record_answer("z2_shape", [key["m"], sizes[1]])
        self.record_answer(
            "total", sum(self.record_answer(f"parameters{l}", s[0] * s[1]) for l, s in enumerate(shapes, 2))
        )

    def compute_convolution_answers(self, key):
        image = np.array(key["image"])
        z = [[(image[r : r + 2, c : c + 2] * key["kernel"]).sum() for c in range(4)] for r in range(4)]
        a = self.record_answer("A", np.maximum(self.record_answer("Z", np.array(z) + key["bias"]), 0))
        for name, reduce in (("P_max", np.max), ("P_avg", np.mean)):
            self.record_answer(name, [[reduce(a[r : r + 2, c : c + 2]) for c in (0, 2)] for r in (0, 2)])

    def compute_momentum_answers(self, key):
        theta, v, alpha, beta = (np.array(key[name]) for name in ("theta", "v", "alpha", "beta"))
        for t in (1, 2):
            gradient = np.array(key[f"gradient{t}"])
            if key["notation"] in ("cs231n", "nielsen"):
                v = self.record_answer(f"v{t}", self.round_value(beta * v) - alpha * gradient)
                theta = self.record_answer(f"w{t}", theta + v)
            else:
                gain = 1 - beta if key["notation"] == "dls" else 1
                v = self.record_answer(f"v{t}", self.round_value(beta * v) + gain * gradient)
                theta = self.record_answer(f"w{t}", theta - self.round_value(alpha * v))

    def compute_adam_answers(self, key):
        theta, gradient, v, s = (np.array(key[name]) for name in ("theta", "gradient", "v", "s"))
        beta1, beta2, t = key["beta1"], key["beta2"], key["t"]
        v = self.record_answer("v_new", self.round_value(beta1 * v) + (1 - beta1) * gradient)
        s = self.record_answer("s_new", self.round_value(beta2 * s) + (1 - beta2) * gradient**2)
        v, s = (
            self.record_answer("v_hat", v / (1 - beta1**t)),
            self.record_answer("s_hat", s / (1 - beta2**t)),
        )
        self.record_answer(
            "w_new",
            theta - self.round_value(key["alpha"] * self.round_value(v / self.round_value(np.sqrt(s)))),
        )


def compute_gate_targets(gate, rows):
    """Evaluate the alternating chain of `gate` on each of `rows`, with Python's own and, or and not."""
    operators = itertools.cycle(["and", "or"] if gate["outer_operator"] == "and" else ["or", "and"])
    terms = [f"{'not ' * (literal < 0)}x[{abs(literal) - 1}]" for literal in gate["literals"]]
    source = "".join(f"{term} {operator} (" for term, operator in zip(terms[:-1], operators))
    source += terms[-1] + ")" * (len(terms) - 1)
    return np.array([bool(eval(source, {"x": x})) for x in rows], int)


def format_value(value):
    text = "; ".join(" ".join(f"{number:.12g}" for number in row) for row in np.atleast_2d(value))
    return f"[{text}]" if np.ndim(value) else text


def format_submission(answers):
    return "".join(f"{name} = {format_value(value)}\n" for name, value in answers.items())
