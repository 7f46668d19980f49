"""The steps of the gene-expression workflow. Usage: steps.py STEP ARGUMENTS...

They use numpy alone, because importing scikit-learn would take longer than most of them.
"""

import sys
from pathlib import Path

import numpy as np

INFORMATIVE_GENES = 40
SELECTED_GENES = 60
MAX_EPOCHS = 5000


def simulate(output: str, samples: str, genes: str, effect: str) -> None:
    """Two classes that differ in the mean expression of a few genes."""
    random = np.random.default_rng(0)
    labels = random.choice([-1.0, 1.0], int(samples))
    expression = random.normal(size=(int(samples), int(genes)))
    informative = random.choice(int(genes), INFORMATIVE_GENES, replace=False)
    expression[:, informative] += labels[:, None] * float(effect) / 2
    np.savez(output, expression=expression, labels=labels)


def split(dataset: str, output: str, fold: str, folds: str) -> None:
    """Holds one fold out, and standardises each gene by the other folds."""
    data = dict(np.load(dataset))
    held_out = np.arange(len(data["labels"])) % int(folds) == int(fold) - 1
    training = data["expression"][~held_out]
    expression = (data["expression"] - training.mean(axis=0)) / training.std(axis=0)
    np.savez(output, expression=expression, labels=data["labels"], held_out=held_out)


def rank_svm_rfe(fold: str, output: str) -> None:
    """Recursive feature elimination: trains an SVM and drops the genes that it weighs least, until few are left."""
    data = dict(np.load(fold))
    expression, labels = data["expression"][~data["held_out"]], data["labels"][~data["held_out"]]
    genes = np.arange(expression.shape[1])
    while len(genes) > SELECTED_GENES:
        weights = train_svm(expression[:, genes], labels, cost=1, tolerance=0.05)
        genes = genes[np.argsort(-np.abs(weights))[: max(SELECTED_GENES, int(0.95 * len(genes)))]]
    np.savez(output, **data | {"expression": data["expression"][:, genes]})


def rank_random(fold: str, output: str) -> None:
    data = dict(np.load(fold))
    genes = np.random.default_rng(1).permutation(data["expression"].shape[1])[:SELECTED_GENES]
    np.savez(output, **data | {"expression": data["expression"][:, genes]})


def classify(fold: str, output: str, cost: str) -> None:
    """Trains an SVM on the selected genes and writes its accuracy on the held-out samples."""
    data = np.load(fold)
    expression, labels, held_out = data["expression"], data["labels"], data["held_out"]
    weights = train_svm(expression[~held_out], labels[~held_out], cost=float(cost), tolerance=1e-6)
    accuracy = np.mean(np.sign(expression[held_out] @ weights) == labels[held_out])
    Path(output).write_text(f"{accuracy:.3f}\n")


def train_svm(expression: np.ndarray, labels: np.ndarray, *, cost: float, tolerance: float) -> np.ndarray:
    """A linear SVM with squared hinge loss, by dual coordinate descent. Overlapping classes take it more epochs."""
    rows = np.ascontiguousarray(expression * labels[:, None] / np.sqrt(expression.shape[1]))
    ridge = 1 / (2 * cost)
    curvatures = (rows**2).sum(axis=1) + ridge
    alphas, weights = np.zeros(len(rows)), np.zeros(rows.shape[1])
    random = np.random.default_rng(0)
    for _ in range(MAX_EPOCHS):
        largest_step = 0.0
        for i in random.permutation(len(rows)):
            gradient = rows[i] @ weights - 1 + ridge * alphas[i]
            if step := max(-alphas[i], -gradient / curvatures[i]):
                alphas[i] += step
                weights += step * rows[i]
                largest_step = max(largest_step, abs(step))
        if largest_step < tolerance:
            break
    return weights


STEPS = {step.__name__: step for step in (simulate, split, rank_svm_rfe, rank_random, classify)}

if __name__ == "__main__":
    STEPS[sys.argv[1]](*sys.argv[2:])
