"""The data sets of the two papers, and Dexter."""

from workbench.data import builtin, loaders
from workbench.data.entry import DatasetInfo

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_UCI_CREDIT = "UCI Machine Learning Repository"
_UCI_TERMS = "Reported as CC BY 4.0; check the UCI page before redistributing"
_BBC_CREDIT = (
    "D. Greene and P. Cunningham, 'Practical Solutions to the Problem of Diagonal Dominance in "
    "Kernel Document Clustering', ICML 2006. University College Dublin"
)
_BBC_TERMS = "Non-commercial and research purposes only; the BBC owns all rights in the articles"
_NIPS_CREDIT = "I. Guyon, NIPS 2003 feature selection challenge"

_SEEDS_FEATURES = [
    "area", "perimeter", "compactness", "kernel length", "kernel width", "asymmetry",
    "groove length",
]  # fmt: skip
_SEEDS_CLASSES = {1: "Kama", 2: "Rosa", 3: "Canadian"}
_GLASS_FEATURES = ["RI", "Na", "Mg", "Al", "Si", "K", "Ca", "Ba", "Fe"]
_GLASS_CLASSES = {
    1: "building float", 2: "building non-float", 3: "vehicle float", 5: "container",
    6: "tableware", 7: "headlamp",
}  # fmt: skip
_SEGMENT_FEATURES = [
    "region-centroid-col", "region-centroid-row", "region-pixel-count", "short-line-density-5",
    "short-line-density-2", "vedge-mean", "vedge-sd", "hedge-mean", "hedge-sd", "intensity-mean",
    "rawred-mean", "rawblue-mean", "rawgreen-mean", "exred-mean", "exblue-mean", "exgreen-mean",
    "value-mean", "saturation-mean", "hue-mean",
]  # fmt: skip
_SEGMENT_CLASSES = ["brickface", "sky", "foliage", "cement", "window", "path", "grass"]
_TDT2_COUNTS = [
    1844, 1828, 1222, 811, 441, 407, 272, 238, 226, 167, 160, 145, 141, 140, 131, 123, 123, 120,
    104, 98, 76, 74, 72, 71, 66, 65, 63, 58, 56, 52,
]  # fmt: skip

CATALOGUE = (
    DatasetInfo(
        name="seeds",
        title="Seeds",
        shape=(210, 7),
        classes=dict.fromkeys(_SEEDS_CLASSES.values(), 70),
        credit="M. Charytanowicz, J. Niewczas, P. Kulczycki, P. A. Kowalski, S. Łukasik and "
        f"S. Żak (2010), doi:10.24432/C5H30K. {_UCI_CREDIT}",
        terms=_UCI_TERMS,
        loader=loaders.table(_SEEDS_FEATURES, _SEEDS_CLASSES, delimiter=" "),
        files=("seeds/seeds_dataset.txt",),
        url=f"{_UCI}/00236/seeds_dataset.txt",
    ),
    DatasetInfo(
        name="sonar",
        title="Sonar",
        shape=(208, 60),
        classes={"mine": 111, "rock": 97},
        credit=f"R. P. Gorman and T. J. Sejnowski. {_UCI_CREDIT}",
        terms=_UCI_TERMS,
        loader=loaders.table([f"band {n}" for n in range(1, 61)], {"M": "mine", "R": "rock"}),
        files=("sonar/sonar.all-data",),
        url=f"{_UCI}/undocumented/connectionist-bench/sonar/sonar.all-data",
    ),
    DatasetInfo(
        name="ionosphere",
        title="Ionosphere",
        shape=(351, 34),
        classes={"bad": 126, "good": 225},
        credit=f"V. Sigillito, S. Wing, L. Hutton and K. Baker (1989). {_UCI_CREDIT}",
        terms=_UCI_TERMS,
        loader=loaders.table(
            [f"pulse {n} {part}" for n in range(1, 18) for part in ("real", "imaginary")],
            {"b": "bad", "g": "good"},
        ),
        files=("ionosphere/ionosphere.data",),
        url=f"{_UCI}/ionosphere/ionosphere.data",
    ),
    DatasetInfo(
        name="balance",
        title="Balance Scale",
        shape=(625, 4),
        classes={"B": 49, "L": 288, "R": 288},
        credit=builtin.BALANCE_CREDIT,
        terms=builtin.BALANCE_TERMS,
        loader=builtin.balance_scale,
    ),
    DatasetInfo(
        name="glass",
        title="Glass",
        shape=(214, 9),
        classes=dict(zip(_GLASS_CLASSES.values(), [70, 76, 17, 13, 9, 29], strict=True)),
        credit=f"B. German; donor V. Spiehler (1987). {_UCI_CREDIT}",
        terms=_UCI_TERMS,
        loader=loaders.table(_GLASS_FEATURES, _GLASS_CLASSES, drop=0),
        files=("glass/glass.data",),
        url=f"{_UCI}/glass/glass.data",
    ),
    DatasetInfo(
        name="digits",
        title="Digits",
        shape=(1797, 64),
        classes=dict(enumerate([178, 182, 177, 183, 181, 182, 181, 179, 174, 180])),
        credit=f"E. Alpaydin and C. Kaynak (1998). {_UCI_CREDIT}; scikit-learn's copy",
        terms=_UCI_TERMS,
        loader=builtin.digits,
    ),
    DatasetInfo(
        name="liver",
        title="Liver (BUPA)",
        shape=(345, 6),
        classes={1: 145, 2: 200},
        credit=f"BUPA Medical Research Ltd.; donor R. S. Forsyth (1990). {_UCI_CREDIT}",
        terms=_UCI_TERMS,
        loader=loaders.table(["mcv", "alkphos", "sgpt", "sgot", "gammagt", "drinks"]),
        files=("liver/bupa.data",),
        url=f"{_UCI}/liver-disorders/bupa.data",
    ),
    DatasetInfo(
        name="segment",
        title="Image Segmentation",
        shape=(2310, 19),
        classes=dict.fromkeys(_SEGMENT_CLASSES, 330),
        credit=f"Vision Group, University of Massachusetts; donor C. Brodley (1990). {_UCI_CREDIT}",
        terms=_UCI_TERMS,
        loader=loaders.table(_SEGMENT_FEATURES, dict(enumerate(_SEGMENT_CLASSES, 1))),
        files=("segment/segment.dat",),
        url=f"{_UCI}/statlog/segment/segment.dat",
    ),
    DatasetInfo(
        name="cnae9",
        title="CNAE-9",
        shape=(1080, 856),
        classes=dict.fromkeys(range(1, 10), 120),
        credit=f"P. M. Ciarelli and E. Oliveira (2009). {_UCI_CREDIT}",
        terms=_UCI_TERMS,
        loader=loaders.cnae9,
        files=("cnae9/CNAE-9.data",),
        url=f"{_UCI}/00233/CNAE-9.data",
        sparse=True,
    ),
    DatasetInfo(
        name="bbcsport",
        title="BBC Sport",
        shape=(737, 4613),
        classes={"athletics": 101, "cricket": 124, "football": 265, "rugby": 147, "tennis": 100},
        credit=_BBC_CREDIT,
        terms=_BBC_TERMS,
        loader=loaders.bbc,
        files=("bbcsport/bbcsport.mtx", "bbcsport/bbcsport.classes", "bbcsport/bbcsport.terms"),
        url="http://mlg.ucd.ie/files/datasets/bbcsport.zip",
        sparse=True,
    ),
    DatasetInfo(
        name="bbc",
        title="BBC News",
        shape=(2225, 9635),
        classes={"business": 510, "entertainment": 386, "politics": 417, "sport": 511, "tech": 401},
        credit=_BBC_CREDIT,
        terms=_BBC_TERMS,
        loader=loaders.bbc,
        files=("bbc/bbc.mtx", "bbc/bbc.classes", "bbc/bbc.terms"),
        url="http://mlg.ucd.ie/files/datasets/bbc.zip",
        sparse=True,
    ),
    DatasetInfo(
        name="tdt2",
        title="TDT2 (top 30 topics)",
        shape=(9394, 36771),
        classes=dict(enumerate(_TDT2_COUNTS, 1)),
        credit="Deng Cai (Zhejiang University), from the NIST Topic Detection and Tracking corpus",
        terms="The Linguistic Data Consortium licenses the corpus; do not assume that it may be "
        "redistributed",
        loader=loaders.matlab,
        files=("tdt2/TDT2.mat",),
        url="http://www.cad.zju.edu.cn/home/dengcai/Data/TDT2/TDT2.mat",
        sparse=True,
    ),
    DatasetInfo(
        name="madelon",
        title="Madelon",
        shape=(2600, 500),
        classes={-1: 1300, 1: 1300},
        credit=f"{_NIPS_CREDIT}. File from scikit-feature (J. Li et al., 2018)",
        terms="Not verified; the repository that distributes the file is under GPL-2.0",
        loader=loaders.matlab,
        files=("madelon/madelon.mat",),
        url="https://raw.githubusercontent.com/jundongl/scikit-feature/"
        "28e1f6a46fb2ad59d81269596b0d4c55b9335602/skfeature/data/madelon.mat",
    ),
    DatasetInfo(
        name="dexter",
        title="Dexter",
        shape=(600, 20000),
        classes={1: 300, 2: 300},
        credit=f"{_NIPS_CREDIT}, from Reuters texts prepared by T. Joachims. File from K. Liu, "
        "A. Bellet and F. Sha, AISTATS 2015",
        terms="Not verified; the repository that distributes the file is under GPL-3.0",
        loader=loaders.dexter,
        files=("dexter/dexter_n2.mat",),
        url="https://raw.githubusercontent.com/bellet/HDSL/"
        "4654a1a3a1a55947d021899baa2ed5efea4a5348/data/dexter_n2.mat",
        sparse=True,
    ),
)
