"""Puts any model's cosines on the scale that recall's constants were chosen for, with no help from the user.

Models differ in where unrelated texts fall (near 0 for MiniLM, near 0.75 for e5) and in how far above that a match
lies. Both are measured on a few dozen model-written pairs, and a straight line maps them onto MiniLM's.
"""

from importlib.resources import files

import numpy as np

from hived.embedding.encoder import Encoder
from hived.errors import StartupError
from hived.index.relevance import Calibration

# What `landmarks` gives for all-MiniLM-L6-v2.
REFERENCE_NOISE, REFERENCE_MATCH = 0.182, 0.496

# A model that finds these pairs alike sees only their script.
_UNRELATED = (
    ("数据库连接超时了", "我们周末去公园散步"),
    ("証明書の期限が切れました", "猫が好きです"),
    ("서버가 응답하지 않습니다", "오늘 날씨가 좋네요"),
    ("Сервер не отвечает", "Мы любим свежий хлеб"),
    ("الخادم لا يستجيب", "أحب القهوة في الصباح"),
)
_CONFUSED = 0.3


def calibrate(encoder: Encoder) -> Calibration:
    noise, match = landmarks(encoder)
    if match <= noise:
        raise StartupError(f"{encoder.name} cannot tell related texts from unrelated. Give a sentence-embedding model.")
    slope = (REFERENCE_MATCH - REFERENCE_NOISE) / (match - noise)
    scale = Calibration(slope, REFERENCE_NOISE - slope * noise)
    one, other = zip(*_UNRELATED, strict=True)
    cosines = np.vecdot(encoder.encode(one, "question"), encoder.encode(other, "passage"))
    return scale._replace(reads_other_scripts=bool(np.median(scale.similarity(cosines)) < _CONFUSED))


def landmarks(encoder: Encoder) -> tuple[float, float]:
    """The cosine that unrelated texts seldom pass, and the usual one between a question and its answer."""
    pairs = [line.split("\t") for line in (files(__package__) / "calibration.tsv").read_text("utf-8").splitlines()]
    questions, answers = zip(*pairs, strict=True)
    cosines = encoder.encode(questions, "question") @ encoder.encode(answers, "passage").T
    unrelated = cosines[~np.eye(len(pairs), dtype=np.bool_)]
    return float(unrelated.mean() + 2 * unrelated.std()), float(cosines.diagonal().mean())
