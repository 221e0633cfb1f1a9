"""Live explorers for Jupyter. They sit above the plots, and unlike the plots they may solve."""

from workbench.explorers.learning import LearningExplorer
from workbench.explorers.recording import Recording, record_run
from workbench.explorers.scrubber import FrankWolfeExplorer
from workbench.explorers.set_function import SetFunctionExplorer

__all__ = [
    "FrankWolfeExplorer",
    "LearningExplorer",
    "Recording",
    "SetFunctionExplorer",
    "record_run",
]
