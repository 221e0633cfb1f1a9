"""The accuracies printed in Table 5 of Pan and Le Capitaine (2020), in percent."""

import pandas as pd

METHODS = ("Euclidean", "LMNN", "ITML", "LSML", "LFDA", "GMML", "GB-LMNN", "LEML", "LEML-ξ")
ACCURACY = {
    "balance": (72.66, 78.86, 77.17, 73.82, 80.22, 80.34, 68.90, 81.02, 81.12),
    "digits": (93.77, 94.33, 90.94, 92.83, 94.10, 94.73, 94.87, 93.89, 94.05),
    "glass": (61.02, 65.21, 57.24, 64.27, 58.17, 64.86, 66.79, 68.70, 68.17),
    "ionosphere": (85.75, 87.17, 85.18, 86.04, 77.18, 87.56, 94.32, 86.61, 88.60),
    "liver": (66.48, 63.87, 62.26, 65.70, 66.14, 64.72, 66.48, 66.48, 66.59),
    "seeds": (82.57, 88.52, 87.62, 88.10, 89.48, 88.67, 88.10, 90.95, 90.49),
    "sonar": (50.87, 55.69, 48.92, 51.53, 52.86, 55.83, 66.76, 56.63, 59.02),
    "segment": (78.10, 82.52, 80.29, 85.67, 83.61, 83.34, 83.42, 84.38, 83.81),
}
SECONDS = {
    "balance": (None, 16.95, 7.35, 0.01, 0.01, 0.42, 0.23, 0.01, 0.01),
    "digits": (None, 254.0, 0.71, 0.01, 0.07, 1.76, 4.60, 126.0, 2.60),
    "glass": (None, 4.19, 7.53, 3.95, 0.01, 0.32, 0.39, 0.94, 0.09),
    "ionosphere": (None, 6.58, 6.12, 0.09, 0.09, 0.16, 2.32, 150.9, 2.54),
    "liver": (None, 36.11, 7.55, 5.43, 0.02, 0.85, 3.52, 0.01, 0.01),
    "seeds": (None, 2.45, 14.30, 2.71, 0.01, 0.61, 2.42, 0.02, 0.01),
    "sonar": (None, 2.80, 3.11, 0.02, 0.01, 1.04, 2.07, 124.9, 2.17),
    "segment": (None, 76.75, 1.26, 0.05, 0.01, 1.03, 2.12, 168.8, 2.76),
}


def printed_accuracy() -> pd.DataFrame:
    """One row per data set and one column per method."""
    return pd.DataFrame.from_dict(ACCURACY, orient="index", columns=list(METHODS))


def printed_seconds() -> pd.DataFrame:
    """The running times beside them, from the authors' laptop."""
    return pd.DataFrame.from_dict(SECONDS, orient="index", columns=list(METHODS), dtype=float)
