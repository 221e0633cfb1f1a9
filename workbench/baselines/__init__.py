"""The metric learning methods that the papers compare with.

`HDSL` is a classifier. Each of the others is a scikit-learn transformer: Euclidean distances after
`transform` are the learned distances, so it goes in a pipeline ahead of `KNeighborsClassifier`.
"""

from workbench.baselines.gblmnn import GBLMNN
from workbench.baselines.gmml import GMML
from workbench.baselines.hdsl import HDSL
from workbench.baselines.itml import ITML
from workbench.baselines.lfda import LFDA
from workbench.baselines.lmnn import LMNN
from workbench.baselines.lsml import LSML

__all__ = ["GBLMNN", "GMML", "HDSL", "ITML", "LFDA", "LMNN", "LSML"]
