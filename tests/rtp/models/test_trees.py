import msgspec
import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

from rtp.models.trees import LEAF, Tree, Trees

STUMP = Tree([0, 0, 0], [0.1, 0, 0], [1, LEAF, LEAF], [2, LEAF, LEAF], [0.0, 10.0, 20.0])


def sample():
    matrix = np.random.default_rng(0).normal(size=(80, 3))
    return matrix, matrix[:, 0] * 3 + np.sin(matrix[:, 1])


def test_own_trees_are_weighted_and_compared_in_float64():
    trees = Trees.join([STUMP, STUMP], weights=[1, 0.5], offset=100)
    assert trees.predict(np.array([[0.1], [np.nextafter(0.1, 1)]])).tolist() == [[115], [130]]


def test_a_forest_agrees_with_scikit_learn_even_beside_its_thresholds():
    matrix, target = sample()
    forest = RandomForestRegressor(5, random_state=0).fit(matrix, np.column_stack([target, -(target**2)]))
    trees = Trees.from_sklearn(forest.estimators_)
    edges = np.concatenate([trees.threshold, *(member.tree_.threshold for member in forest.estimators_)])
    near = np.concatenate([edges, np.nextafter(edges, 9), np.nextafter(edges, -9), edges * (1 + 3e-8)])
    rows = np.random.default_rng(1).choice(near, (60_000, 3))
    np.testing.assert_allclose(trees.predict(rows), forest.predict(rows), atol=1e-12)


def test_boosted_trees_agree_with_scikit_learn():
    matrix, target = sample()
    boosted = GradientBoostingRegressor(n_estimators=10, random_state=0).fit(matrix, target)
    trees = Trees.from_sklearn(boosted.estimators_[:, 0], boosted.learning_rate, target.mean())
    np.testing.assert_allclose(trees.predict(matrix)[:, 0], boosted.predict(matrix))


@pytest.mark.parametrize(
    ("field", "damaged"),
    [("left", [0, -1, -1]), ("right", [-1, -1, -1]), ("right", [3, -1, -1]), ("roots", [3]), ("threshold", [0])],
)
def test_a_damaged_tree_is_refused(field, damaged):
    fields = msgspec.structs.asdict(Trees.join([STUMP]))
    with pytest.raises(ValueError, match="tree"):
        Trees(**fields | {field: np.array(damaged)})
