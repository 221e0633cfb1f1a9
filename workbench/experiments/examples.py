"""The notebooks' data: one of the papers' sets where it is on this machine, else a stand-in.

Nothing is downloaded. Each function prints which data it returns.
"""

import numpy as np
from scipy import sparse
from sklearn.datasets import load_wine

from workbench.data import Dataset, DataUnavailableError, load_dataset

WINE_COLUMNS = [0, 1, 2, 3, 4, 6, 9]
TOPICS = ("athletics", "cricket", "football", "rugby", "tennis")


def measurements() -> Dataset:
    """Seven numeric features and three classes: seeds, else part of scikit-learn's wine."""
    return _present("seeds") or _wine()


def documents() -> Dataset:
    """Sparse counts of thousands of terms in five classes: BBC Sport, else generated ones."""
    return _present("bbcsport") or _generated_documents()


def _present(name: str) -> Dataset | None:
    try:
        data = load_dataset(name, download=False)
    except DataUnavailableError:
        print(f"{name} is not on this machine. wb.load_dataset({name!r}) downloads it.")
        return None
    return _announced(data, name)


def _announced(data: Dataset, title: str) -> Dataset:
    rows, features = data.X.shape
    print(f"Using {title}: {rows:,} rows, {features:,} features.\nSource: {data.credit}")
    return data


def _wine() -> Dataset:
    wine = load_wine()
    names = [wine.feature_names[i].replace("_", " ") for i in WINE_COLUMNS]
    credit = "M. Forina et al.; UCI Machine Learning Repository; scikit-learn's copy"
    data = Dataset(wine.data[:, WINE_COLUMNS], wine.target, names, "wine", credit)
    return _announced(data, "part of wine as a stand-in")


def _generated_documents(n_rows: int = 700, n_common: int = 3900, n_keywords: int = 20) -> Dataset:
    """Each document has 150 common terms and 8 keywords of its topic, both by Zipf's law."""
    rng = np.random.default_rng(0)

    def draw(n_words: int, n_terms: int) -> np.ndarray:
        weights = 1 / np.arange(1, n_terms + 1)
        return rng.multinomial(n_words, weights / weights.sum(), n_rows)

    topics = np.arange(n_rows) % len(TOPICS)
    keywords = [draw(8, n_keywords) * (topics == k)[:, None] for k in range(len(TOPICS))]
    counts = sparse.csr_array(np.hstack([*keywords, draw(150, n_common)]), dtype=np.float64)
    names = [f"{topic}{i}" for topic in TOPICS for i in range(n_keywords)]
    names += [f"word{i}" for i in range(n_common)]
    credit = "generated; a topic's keywords are named after it"
    data = Dataset(counts, np.array(TOPICS)[topics], names, "generated", credit)
    return _announced(data, "generated documents as a stand-in")
