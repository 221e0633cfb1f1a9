"""The cases that the two methods exist for."""

from workbench.experiments import accuracy


def test_high_order_beats_every_mahalanobis_metric():
    scores = accuracy.high_order_case(n_constraints=500)
    high = ["LEML, order 3", "LEML, order 8, coverage"]
    assert scores[high].min() > scores.drop([*high, "LEML, order 2"]).max() + 3


def test_regions_beat_every_single_metric():
    scores = accuracy.regions_case()
    assert scores["SCLM, 3 regions"] > scores.drop("SCLM, 3 regions").max() + 3


def test_the_defaults_beat_euclidean_distance(paper_data):
    table = accuracy.default_accuracy(["ionosphere", "cnae9"])
    assert table["model"].tolist() == ["LEML", "SCLM"]
    assert (table["learnt"] > table["euclidean"] + 1).all()
