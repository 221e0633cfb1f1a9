import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

import workbench as wb
from workbench.baselines import HDSL, LMNN
from workbench.data import DataWarning

LEARNERS = [model(solver_options={"max_iter": 1}) for model in (wb.LEML, wb.SCLM, wb.HybridLearner)]


@pytest.mark.parametrize("model", [*LEARNERS, LMNN(max_iter=1), HDSL(max_iter=1)], ids=repr)
def test_a_fit_warns_at_the_line_that_called_it(model):
    with pytest.warns(ConvergenceWarning) as caught:
        model.fit(*load_wine(return_X_y=True))
    assert {one.filename for one in caught} == {__file__}


def test_a_pipeline_warns_at_the_line_that_called_it():
    with pytest.warns(ConvergenceWarning) as caught:
        make_pipeline(LMNN(max_iter=1), LEARNERS[0]).fit(*load_wine(return_X_y=True))
    assert [one.filename for one in caught] == [__file__] * 2


def test_a_reader_warns_at_the_line_that_called_it(tmp_path):
    (tmp_path / "twice.csv").write_text("a,a,class\n1.5,2,x\n3,4.5,y\n5,1,x\n2,2,y\n")
    with pytest.warns(DataWarning, match="share a name") as caught:
        wb.read_dataset(tmp_path / "twice.csv")
    assert {one.filename for one in caught} == {__file__}
